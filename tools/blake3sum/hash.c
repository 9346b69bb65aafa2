// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Files become jobs in one pipeline: a small file is one job, and a large one
 * many, each a run of subtrees.  A file's size only guides the split.  Its last
 * job reads on from whatever was hashed until the file really ends.
 */
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afalg.h"
#include "sum.h"

/* A piece stays in the CPU's cache between the read and the hash. */
#define PIECE		(128 * KiB)
#define JOB_PIECES	8
/* Two for each of the most threads that a pipeline has. */
#define MAX_OPEN_FILES	128
/* libkcapi opens up to this many sockets for one hash. */
#define KERNEL_SOCKETS	3

struct source {
	struct item *(*next)(void);
	void (*report)(const struct item *item);
	struct item *open;
};

struct job {
	struct item *item;
	bool whole, last;
	u64 offset;
	size_t pieces;
	struct blake3_subtree subtrees[JOB_PIECES];
	u8 *tail;		/* the end of a stream, which cannot be read again */
	size_t tail_len;
};

/*
 * A large file stays open until it is reported, so a slow reader of our output makes open
 * files pile up.  This counts how many more may be opened.  Waiting for it cannot deadlock,
 * because all the jobs of the earlier files have been taken, and their last ones close them.
 */
static sem_t file_slots;

static unsigned int count_file_slots(void)
{
	/* Half of the descriptors are left to the C library, which opens files of its own. */
	unsigned int each = 2 * (opt.kernel ? 1 + KERNEL_SOCKETS : 1), unused = 0;
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	for (rlim_t fd = 0; fd < limit.rlim_cur && unused < MAX_OPEN_FILES * each; fd++)
		unused += fcntl(fd, F_GETFD) < 0;
	return MAX(unused / each, 1);
}

static void close_item(struct item *item)
{
	if (item->fd > STDIN_FILENO)
		close(item->fd);
	if (item->fd >= 0)
		sem_post(&file_slots);
	item->fd = -1;
}

static void read_to_end(struct item *item, u8 *buf)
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
			blake3_update(&item->ctx, buf, got);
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
	close_item(item);
}

/* Something else may have taken the file's name since the walk saw it. */
static void open_walked(struct item *item)
{
	int fd = open(item->name, O_RDONLY | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK);
	struct stat st;

	if (fd < 0) {
		item->err = errno;
	} else if (fstat(fd, &st) || !S_ISREG(st.st_mode)) {
		item->failure = "it is no longer a regular file";
		close(fd);
	} else {
		item->fd = fd;
		item->size = st.st_size;
	}
}

static void open_item(struct item *item)
{
	item->ctx = opt.start;
	item->fd = -1;
	if (!item->name || item->err || item->left_out)
		return;

	/* Standard input is read from where it stands, whatever it is. */
	if (!strcmp(item->name, "-")) {
		item->stream = true;
		item->failure = opt.stdin_use;
		if (!item->failure)
			item->fd = STDIN_FILENO;
		return;
	}
	if (item->walked) {
		open_walked(item);
		return;
	}
	item->fd = open(item->name, O_RDONLY | O_NOCTTY);
	if (item->fd < 0)
		item->err = errno;
	else
		item->stream = file_size(item->fd, &item->size);
}

static void plan_stream(struct job *job, u8 *buf)
{
	ssize_t got = read_full(job->item->fd, buf, PIECE);

	job->last = got != PIECE;
	job->pieces = !job->last;
	if (got < 0) {
		job->item->err = -got;
	} else if (job->last) {
		job->tail = memcpy(xalloc(got), buf, got);
		job->tail_len = got;
	}
}

static bool next_job(void *arg, void *slot, void *buf)
{
	struct source *source = arg;
	struct item *item = source->open;
	struct job *job = slot;

	if (!item) {
		item = source->next();
		if (!item)
			return false;
		TEMP_FAILURE_RETRY(sem_wait(&file_slots));
		open_item(item);
		if (item->fd < 0)
			sem_post(&file_slots);
	}
	/* Here, so that two names for one stream cannot be read at once. */
	if (opt.kernel && item->stream && item->fd >= 0)
		read_to_end(item, buf);

	job->item = item;
	job->offset = item->planned;
	if (item->fd < 0) {
		job->last = true;
	} else if (item->stream) {
		plan_stream(job, buf);
	} else if (opt.kernel || item->size <= JOB_PIECES * PIECE) {
		job->whole = true;
		job->last = true;
	} else {
		u64 left = (item->size - item->planned) / PIECE;

		job->pieces = MIN(left, JOB_PIECES);
		job->last = left == job->pieces;
	}
	item->planned += job->pieces * PIECE;
	source->open = job->last ? NULL : item;
	return true;
}

static void hash_job(void *arg, void *slot, void *buf)
{
	struct job *job = slot;
	struct item *item = job->item;

	if (job->whole)
		read_to_end(item, buf);
	for (size_t i = 0; i < job->pieces; i++) {
		u64 offset = job->offset + i * PIECE;

		/* The last job will read this piece again, and meet the end or the error. */
		if (!item->stream && pread_full(item->fd, buf, PIECE, offset) != PIECE)
			job->pieces = i;
		else
			blake3_hash_subtree(&item->ctx, offset, buf, PIECE, &job->subtrees[i]);
	}
}

static int end_job(void *arg, void *slot, void *buf)
{
	const struct source *source = arg;
	struct job *job = slot;
	struct item *item = job->item;

	/* After a missing piece, all later ones are refused. */
	for (size_t i = 0; i < job->pieces; i++) {
		if (blake3_append_subtree(&item->ctx, &job->subtrees[i]))
			break;
		item->hashed += PIECE;
		progress_add(PIECE);
	}
	if (!job->last)
		return 0;

	if (item->stream) {
		blake3_update(&item->ctx, job->tail, job->tail_len);
	} else if (item->fd >= 0) {
		if (lseek(item->fd, item->hashed, SEEK_SET) < 0)
			item->err = errno;
		else
			read_to_end(item, buf);
	}
	close_item(item);

	progress_pause();
	source->report(item);
	fflush(stdout);
	check_stdout();
	progress_resume();

	free(job->tail);
	free(item->name);
	free(item->label);
	free(item->expected);
	free(item);
	return 0;
}

void hash_items(struct item *(*next)(void), void (*report)(const struct item *item))
{
	struct source source = { .next = next, .report = report };
	const struct pipeline pipeline = {
		.next = next_job,
		.work = hash_job,
		.done = end_job,
		.job_size = sizeof(struct job),
		.buf_size = PIECE,
		.threads = MIN(opt.threads, UINT_MAX),
	};

	sem_init(&file_slots, 0, count_file_slots());
	pipeline_run(&pipeline, &source);
	sem_destroy(&file_slots);
}
