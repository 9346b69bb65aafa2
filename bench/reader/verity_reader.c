// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Times I/O from inside the kernel, since a system call of User-Mode Linux
 * takes longer than a small read.  Write a job to the parameter "job":
 *
 *   read DEVICE SIZE DEPTH READERS RANDOM BYTES
 *	Each reader reads BYTES past the page cache, with DEPTH reads of SIZE in flight.
 *   write DEVICE SIZE DEPTH READERS RANDOM BYTES
 *	The same with writes, and a flush after the last.
 *   files LIST
 *	Read each file that has a line in LIST, through the page cache.
 *
 * The parameter then gives the bytes moved, and the nanoseconds that this took.
 */
#include <linux/blkdev.h>
#include <linux/kernel_read_file.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/prandom.h>

#define MAX_READERS	2
#define MAX_DEPTH	16
#define BUFFER_PAGES	(SZ_8M / PAGE_SIZE)
/* As cat and cp do. */
#define FILE_READ_SIZE	SZ_128K

static struct reader {
	struct page *pages[BUFFER_PAGES];
	struct completion slots[MAX_DEPTH], done;
	u64 position;
} readers[MAX_READERS];

static struct block_device *disk;
static enum req_op op;
static unsigned int size, depth, nr_readers, scattered, total;
static char list[SZ_1M];
static struct rnd_state places;
static int error;
static u64 bytes, elapsed;

static void read_done(struct bio *bio)
{
	if (bio->bi_status)
		WRITE_ONCE(error, blk_status_to_errno(bio->bi_status));
	complete(bio->bi_private);
	bio_put(bio);
}

/* As a direct read does, make a request of each MiB. */
static void start_read(struct reader *reader, unsigned int slot)
{
	unsigned int pages = size / PAGE_SIZE, i;
	struct page **buffer = reader->pages + slot * pages;
	u64 count = bdev_nr_bytes(disk) / size;
	struct bio *bio = NULL;

	/* A job goes on where the last one ended, so that it finds nothing in the CPU's cache. */
	reader->position = (scattered ? prandom_u32_state(&places) :
			    reader->position / size + 1) % count * size;
	for (i = 0; i < pages; i++) {
		if (i % BIO_MAX_VECS == 0) {
			bio = blk_next_bio(bio, disk, bio_max_segs(pages - i), op, GFP_KERNEL);
			bio->bi_iter.bi_sector = (reader->position + i * PAGE_SIZE) >> SECTOR_SHIFT;
		}
		__bio_add_page(bio, buffer[i], PAGE_SIZE, 0);
	}
	bio->bi_private = &reader->slots[slot];
	bio->bi_end_io = read_done;
	submit_bio(bio);
}

static int reader_thread(void *data)
{
	unsigned int reads = total / size, i;
	struct reader *reader = data;

	for (i = 0; i < reads + depth; i++) {
		if (i >= depth)
			wait_for_completion_io(&reader->slots[i % depth]);
		if (i < reads)
			start_read(reader, i % depth);
	}
	kthread_complete_and_exit(&reader->done, 0);
}

static int read_blocks(void)
{
	struct task_struct *task;
	unsigned int started;

	error = 0;
	for (started = 0; started < nr_readers; started++) {
		task = kthread_run_on_cpu(reader_thread, &readers[started],
					  started % num_online_cpus(), "reader/%u");
		if (IS_ERR(task)) {
			error = PTR_ERR(task);
			break;
		}
	}
	for (; started--; bytes += total / size * size)
		wait_for_completion(&readers[started].done);
	return error ?: op == REQ_OP_WRITE ? blkdev_issue_flush(disk) : 0;
}

static int read_files(void)
{
	static char buffer[FILE_READ_SIZE];
	char *rest = list, *path;
	ssize_t n = 0;

	while (!n && (path = strsep(&rest, "\n")) && *path) {
		struct file *file = filp_open(path, O_RDONLY | O_LARGEFILE, 0);
		loff_t pos = 0;

		if (IS_ERR(file))
			return PTR_ERR(file);
		while ((n = kernel_read(file, buffer, sizeof(buffer), &pos)) > 0)
			bytes += n;
		filp_close(file, NULL);
	}
	return n;
}

static int time_job(int (*job)(void))
{
	u64 start = ktime_get_ns();
	int err;

	bytes = 0;
	err = job();
	elapsed = ktime_get_ns() - start;
	return err;
}

static int time_blocks(const char *path)
{
	struct file *file;
	int err;

	if (!size || size % PAGE_SIZE || !depth || depth > MAX_DEPTH ||
	    size / PAGE_SIZE * depth > BUFFER_PAGES || nr_readers > MAX_READERS)
		return -EINVAL;
	file = bdev_file_open_by_path(path, op == REQ_OP_WRITE ? BLK_OPEN_WRITE : BLK_OPEN_READ,
				      NULL, NULL);
	if (IS_ERR(file))
		return PTR_ERR(file);

	disk = file_bdev(file);
	readers[1].position = readers[0].position + bdev_nr_bytes(disk) / 2;
	err = time_job(read_blocks);
	fput(file);
	return err;
}

static int time_files(const char *path)
{
	void *text = list;
	ssize_t n;

	n = kernel_read_file_from_path(path, 0, &text, sizeof(list) - 1, NULL, READING_UNKNOWN);
	if (n < 0)
		return n;
	list[n] = 0;
	return time_job(read_files);
}

static int set_job(const char *job, const struct kernel_param *kp)
{
	char verb[8], path[64];

	if (sscanf(job, "%7s %63s %u %u %u %u %u", verb, path, &size, &depth, &nr_readers,
		   &scattered, &total) == 7) {
		op = strcmp(verb, "write") ? REQ_OP_READ : REQ_OP_WRITE;
		return time_blocks(path);
	}
	return sscanf(job, "files %63s", path) == 1 ? time_files(path) : -EINVAL;
}

static int get_job(char *text, const struct kernel_param *kp)
{
	return sysfs_emit(text, "%llu %llu\n", bytes, elapsed);
}

module_param_call(job, set_job, get_job, NULL, 0600);

/* There is no exit function, since the guest ends with the benchmark. */
static int __init reader_init(void)
{
	struct reader *reader;
	unsigned int i;

	prandom_seed_state(&places, 1);
	for (reader = readers; reader < readers + MAX_READERS; reader++) {
		init_completion(&reader->done);
		for (i = 0; i < MAX_DEPTH; i++)
			init_completion(&reader->slots[i]);
		for (i = 0; i < BUFFER_PAGES; i++)
			reader->pages[i] = alloc_page(GFP_KERNEL | __GFP_ZERO | __GFP_NOFAIL);
	}
	return 0;
}
module_init(reader_init);

MODULE_DESCRIPTION("Times I/O on block devices and files");
MODULE_LICENSE("Dual MIT/GPL");
