// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Files become jobs in one pipeline.  Small files go several to a job, which is
 * called a batch.  A large file or a stream is many jobs, each a run of pieces.
 * A file's size only guides the split: its last job reads on from whatever was
 * hashed until the file really ends.
 */
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "sum.h"

#define FEWEST_PIECES	8
#define SMALL_FILE	(FEWEST_PIECES * PIECE)
/* Two for each of the most threads that a pipeline has. */
#define MAX_OPEN_FILES	128
/* libkcapi opens up to this many sockets for one hash. */
#define KERNEL_SOCKETS	3

struct source {
	struct item *(*next)(void);
	void (*report)(struct item *item);
	struct item *ahead;	/* it has come from @next, and is in no job yet */
	struct item *open;	/* some of its jobs have been planned */
	bool drained;
};

struct job {
	struct item *batch[BATCH_FILES];
	size_t count;

	struct item *item;	/* if this is not a batch */
	bool last;
	bool loaded;		/* its one piece has been read into the buffer already */
	struct run run;
	u8 *tail;		/* the end of a stream, which cannot be read again */
	size_t tail_len;
};

/*
 * A large file stays open until it is reported, so a slow reader of our output makes open
 * files pile up.  This counts how many more may be opened.  Waiting for it cannot deadlock,
 * because all the jobs of the earlier files have been taken, and their last ones close them.
 * A batch counts as one file.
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

/* Whether @item can go in a batch.  A stream cannot, since two names may lead to it. */
static bool fits_a_batch(struct item *item)
{
	if (!has_content(item))
		return true;
	if (!item->walked &&
	    (!strcmp(item->name, "-") || stat(item->name, &item->st) || !S_ISREG(item->st.st_mode)))
		return false;
	item->size = item->st.st_size;
	return opt.kernel || item->size <= SMALL_FILE;
}

/* Take small files into @job, and leave the first other one in source->ahead. */
static void plan_batch(struct source *source, struct job *job)
{
	/* A result must not be held back while we wait for the next name. */
	size_t most = opt.names_may_wait ? 1 : BATCH_FILES;
	u64 bytes = 0;

	while (!source->ahead && !source->drained && job->count < most && bytes < SMALL_FILE / 2) {
		struct item *item = source->next();

		if (!item) {
			source->drained = true;
		} else if (fits_a_batch(item)) {
			job->batch[job->count++] = item;
			bytes += item->size;
		} else {
			source->ahead = item;
		}
	}
}

static void plan_stream(struct job *job, u8 *buf)
{
	ssize_t got = read_full(job->item->fd, buf, PIECE);

	job->last = got != PIECE;
	job->run.count = !job->last;
	job->loaded = true;
	if (got < 0) {
		job->item->err = -got;
	} else if (job->last) {
		job->tail = memcpy(xalloc(got), buf, got);
		job->tail_len = got;
	}
}

static bool is_uncached(int fd, u64 offset)
{
	u8 byte;

	return preadv2(fd, &(struct iovec){ &byte, 1 }, 1, offset, RWF_NOWAIT) < 0 &&
	       errno == EAGAIN;
}

/* Jobs halve toward the end of a file, so that the threads finish together. */
static size_t count_pieces(u64 left)
{
	size_t count = MOST_PIECES;

	while (count > FEWEST_PIECES && 4 * count > left)
		count /= 2;
	return MIN(count, left);
}

/*
 * Threads that read side by side defeat the kernel's read-ahead, and make a disk seek.  So once
 * a file has to come from its device, its pieces are read here, in order, and only hashed apart.
 */
static void plan_pieces(struct job *job, u8 *buf)
{
	struct item *item = job->item;
	u64 left = (item->size - item->planned) / PIECE;

	if (left && !item->uncached && is_uncached(item->fd, job->run.offset)) {
		item->uncached = true;
		posix_fadvise(item->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	}
	job->loaded = item->uncached;
	if (job->loaded)
		job->run.count = pread_full(item->fd, buf, PIECE, job->run.offset) == PIECE;
	else
		job->run.count = count_pieces(left);
	job->last = !job->run.count || job->run.count >= left;
}

static bool next_job(void *arg, void *slot, void *buf)
{
	struct source *source = arg;
	struct item *item = source->open;
	struct job *job = slot;

	if (!item) {
		plan_batch(source, job);
		if (!job->count && !source->ahead)
			return false;
		TEMP_FAILURE_RETRY(sem_wait(&file_slots));
		if (job->count)
			return true;
		item = source->ahead;
		source->ahead = NULL;
		open_item(item);
		start_context(item);
	}
	/* Here, so that two names for one stream cannot be read at once. */
	if (opt.kernel && item->fd >= 0) {
		read_to_end(item, buf);
		close_item(item);
	}

	job->item = item;
	job->run.offset = item->planned;
	job->run.each = PIECE;
	if (item->fd < 0)
		job->last = true;
	else if (item->stream)
		plan_stream(job, buf);
	else
		plan_pieces(job, buf);
	item->planned += job->run.count * PIECE;
	source->open = job->last ? NULL : item;
	return true;
}

static void hash_job(void *arg, void *slot, void *buf)
{
	struct job *job = slot;

	if (job->count) {
		hash_batch(job->batch, job->count, buf);
		sem_post(&file_slots);
	} else if (job->run.count && job->loaded) {
		blake3_hash_subtree(job->item->ctx, job->run.offset, buf, PIECE, job->run.subtrees);
	} else if (job->run.count) {
		hash_pieces(job->item, &job->run, buf);
	}
}

static void report_items(const struct source *source, struct item *const items[], size_t count)
{
	progress_pause();
	for (size_t i = 0; i < count; i++) {
		if (items[i]->left_out && !opt.quiet && !opt.status)
			complain(0, "left out %s: %s", items[i]->name, items[i]->left_out);
		source->report(items[i]);
		item_free(items[i]);
	}
	fflush(stdout);
	check_stdout();
	progress_resume();
}

static int end_job(void *arg, void *slot, void *buf)
{
	struct job *job = slot;
	struct item *item = job->item;

	if (job->count)
		report_items(arg, job->batch, job->count);

	/* After a missing piece, all later ones are refused. */
	for (size_t i = 0; i < job->run.count; i++) {
		if (blake3_append_subtree(item->ctx, &job->run.subtrees[i]))
			break;
		item->hashed += job->run.each;
		progress_add(job->run.each);
	}
	if (!job->last)
		return 0;

	if (job->tail) {
		blake3_update(item->ctx, job->tail, job->tail_len);
		free(job->tail);
	} else if (item->fd >= 0 && !item->stream) {
		if (lseek(item->fd, item->hashed, SEEK_SET) < 0)
			item->err = errno;
		else
			read_to_end(item, buf);
	}
	close_item(item);
	sem_post(&file_slots);
	report_items(arg, &item, 1);
	return 0;
}

void hash_items(struct item *(*next)(void), void (*report)(struct item *item))
{
	struct source source = { .next = next, .report = report };
	const struct pipeline pipeline = {
		.next = next_job,
		.work = hash_job,
		.done = end_job,
		.job_size = sizeof(struct job),
		.buf_size = BUFFER_SIZE,
		.threads = MIN(opt.threads, UINT_MAX),
	};

	pieces_init();
	sem_init(&file_slots, 0, count_file_slots());
	pipeline_run(&pipeline, &source);
	sem_destroy(&file_slots);
}
