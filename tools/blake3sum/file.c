// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening files and reading them to their ends.  Short ones share the vector lanes. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afalg.h"
#include "sum.h"

/* A file of this size fills the lanes by itself. */
#define LONG_FILE	(16 * KiB)

/* Short files that have been read, and wait to be hashed together. */
struct waiting {
	size_t count, bytes;
	struct item *items[BATCH_FILES];
	const u8 *data[BATCH_FILES];
	size_t lengths[BATCH_FILES];
};

void open_item(struct item *item)
{
	/* Something else may have taken the file's name since the walk saw it. */
	int flags = O_RDONLY | O_NOCTTY | (item->walked ? O_NOFOLLOW | O_NONBLOCK : 0);

	item->fd = -1;
	if (!item->name || item->err || item->left_out || item->kind)
		return;

	/* Standard input is read from where it stands, whatever it is. */
	item->stream = !strcmp(item->name, "-");
	item->failure = item->stream ? opt.stdin_use : NULL;
	if (item->failure)
		return;
	item->fd = item->stream ? STDIN_FILENO : open(item->name, flags);
	if (item->fd < 0 || fstat(item->fd, &item->st))
		item->err = errno;
	else if (same_inode(&item->st, &opt.output))
		item->failure = "it is also our output; leave it out, or write to another file";
	else if (S_ISREG(item->st.st_mode))
		item->size = item->st.st_size;
	else if (item->walked)
		item->failure = "it is no longer a regular file";
	else if (file_size(item->fd, &item->size))
		item->stream = true;
	if (item->err || item->failure)
		close_item(item);
}

void close_item(struct item *item)
{
	if (item->fd >= 0 && !item->err && !item->failure && file_changed(item->fd, &item->st))
		item->failure = "it changed while it was read; try again when it is at rest";
	if (item->fd > STDIN_FILENO)
		close(item->fd);
	item->fd = -1;
}

void start_context(struct item *item)
{
	if (!opt.kernel)
		item->ctx = memcpy(xalloc(sizeof(opt.start)), &opt.start, sizeof(opt.start));
}

void read_to_end(struct item *item, u8 *buf)
{
	struct kcapi_handle *kernel = NULL;
	ssize_t got = PIECE;
	int err = 0;

	if (opt.kernel)
		err = afalg_open(&kernel, opt.algorithm, opt.key, opt.key_len);
	while (!err && got == PIECE) {
		got = read_full(item->fd, buf, PIECE);
		if (got < 0) {
			item->err = -got;
			break;
		}
		if (kernel)
			err = afalg_update(kernel, buf, got);
		else
			blake3_update(item->ctx, buf, got);
		progress_add(got);
	}
	if (kernel && !err)
		err = afalg_final(kernel, item->digest);
	if (kernel)
		kcapi_md_destroy(kernel);
	if (err) {
		item->err = -err;
		item->failure = "the kernel's hash failed";
	}
}

static void hash_waiting(struct waiting *waiting)
{
	u8 digests[BATCH_FILES][BLAKE3_HASH_SIZE];

	blake3_finup_unequal(&opt.start, waiting->data, waiting->lengths, waiting->count, digests);
	for (size_t i = 0; i < waiting->count; i++)
		memcpy(waiting->items[i]->digest, digests[i], BLAKE3_HASH_SIZE);
	waiting->count = 0;
	waiting->bytes = 0;
}

/* If the first read comes up short just where the file should end, we need not ask again. */
static ssize_t read_start(const struct item *item, u8 data[LONG_FILE])
{
	ssize_t first = TEMP_FAILURE_RETRY(read(item->fd, data, LONG_FILE)), more;

	if (first < 0)
		return -errno;
	if ((u64)first == item->size)
		return first;
	more = read_full(item->fd, data + first, LONG_FILE - first);
	return more < 0 ? more : first + more;
}

/* The files wait in the second half of @buf, since read_to_end() uses the first. */
static void read_short(struct item *item, struct waiting *waiting, u8 buf[BUFFER_SIZE])
{
	u8 *data = buf + PIECE + waiting->bytes;
	ssize_t got = read_start(item, data);

	if (got < 0) {
		item->err = -got;
		return;
	}
	progress_add(got);
	if (got == LONG_FILE) {
		/* It has grown, or its size was false. */
		start_context(item);
		blake3_update(item->ctx, data, got);
		read_to_end(item, buf);
		return;
	}
	waiting->items[waiting->count] = item;
	waiting->data[waiting->count] = data;
	waiting->lengths[waiting->count++] = got;
	waiting->bytes += roundup(got, BLAKE3_BLOCK_SIZE);
	if (waiting->bytes + LONG_FILE > PIECE)
		hash_waiting(waiting);
}

/* A batch gives only the first 32 bytes of output. */
static bool digest_is_enough(const struct item *item)
{
	u64 wanted = MAX(opt.length, MAX(opt.longest, item->expected_len));

	return !opt.seek && wanted <= BLAKE3_HASH_SIZE;
}

void hash_batch(struct item *const items[], size_t count, u8 buf[BUFFER_SIZE])
{
	struct waiting waiting = {};

	for (size_t i = 0; i < count; i++) {
		struct item *item = items[i];

		open_item(item);
		if (item->fd < 0)
			continue;
		if (!opt.kernel && item->size < LONG_FILE && digest_is_enough(item)) {
			read_short(item, &waiting, buf);
		} else {
			start_context(item);
			read_to_end(item, buf);
		}
		close_item(item);
	}
	hash_waiting(&waiting);
}
