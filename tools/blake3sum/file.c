// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening files and reading them to their ends.  Short ones share the vector lanes. */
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

/* Something else may have taken the file's name since the walk saw it. */
static int open_flags(const struct item *item)
{
	return O_RDONLY | O_NOCTTY | (item->walked ? O_NOFOLLOW | O_NONBLOCK : 0);
}

void open_item(struct item *item)
{
	item->fd = -1;
	/* Standard input is read from where it stands, whatever it is. */
	item->stream = !strcmp(item->name, "-");
	item->failure = item->stream ? opt.stdin_use : NULL;
	if (item->failure)
		return;
	item->fd = item->stream ? STDIN_FILENO : open(item->name, open_flags(item));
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

/*
 * Read a short file in one call, into the second half of @buf, since read_to_end() uses the first.
 * Return false if that fails, or if the file is no longer as it was when its job was planned.
 */
static bool read_short(struct item *item, struct waiting *waiting, u8 buf[BUFFER_SIZE])
{
	u8 *data = buf + PIECE + waiting->bytes;
	int fd = open(item->name, open_flags(item) | O_NONBLOCK);
	bool whole = pread(fd, data, LONG_FILE, 0) == item->st.st_size &&
		     !file_changed(fd, &item->st) && !same_inode(&item->st, &opt.output);

	close(fd);
	if (!whole)
		return false;
	progress_add(item->size);
	waiting->items[waiting->count] = item;
	waiting->data[waiting->count] = data;
	waiting->lengths[waiting->count++] = item->size;
	waiting->bytes += roundup(item->size, BLAKE3_BLOCK_SIZE);
	if (waiting->bytes + LONG_FILE > PIECE)
		hash_waiting(waiting);
	return true;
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

		if (!has_content(item))
			continue;
		if (!opt.kernel && item->size < LONG_FILE && digest_is_enough(item) &&
		    read_short(item, &waiting, buf))
			continue;
		open_item(item);
		start_context(item);
		if (item->fd >= 0)
			read_to_end(item, buf);
		close_item(item);
	}
	hash_waiting(&waiting);
}
