// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The update command.  If the length stays, the outboard is changed in place, under
 * a journal.  If not, most nodes move, so a new outboard takes the old one's name.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "stream.h"

static struct input file;
static struct output outboard;
static struct stored stored;
static struct journal journal;
static struct blake3_updater updater;

/* The process that tidies up after a killed update holds its lock for a moment longer. */
static bool lock(int fd)
{
	for (int tries = 0; tries < 50; tries++, usleep(20000))
		if (!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
			return true;
	return false;
}

static void open_files(const struct args *args)
{
	struct stat st;

	input_open(&file, args->input);
	if (!file.seekable)
		die(1, 0, "%s is not a file or a block device, which update needs", file.name);

	outboard.name = args->outboard;
	outboard.fd = open(outboard.name, O_RDWR | O_CLOEXEC);
	if (outboard.fd < 0)
		die(1, errno, "cannot open %s for writing", outboard.name);
	/* The other update may have replaced the file since we opened it. */
	if (!lock(outboard.fd) || stat(outboard.name, &st) || !is_open_on(outboard.fd, &st))
		die(1, 0, "%s is locked by another update: wait for that to end", outboard.name);
	if (!S_ISREG(st.st_mode) || is_open_on(file.fd, &st))
		die(1, 0, "%s must be a regular file, from encode --outboard", outboard.name);
	stored.in = (struct input){ outboard.name, outboard.fd, true, .size = st.st_size };
}

/* Return where the outboard proper ends. */
static u64 examine_outboard(const struct args *args, bool finished)
{
	u64 end;

	/* --size gives the length before this update, which may have run already. */
	if (!finished)
		check_shape(args, &stored.in, false, &file);
	stored_examine(&stored, args, finished ? file.size : iroh_length(args, &file));
	stored.tree.storage = stored_output(&stored, &outboard);
	end = blake3_stored_size(&stored.tree);
	if (args->iroh && stored.in.size > end && !(stored.in.size % BLAKE3_PARENT_SIZE))
		die(1, 0, "%s is for a longer file: give the old length as --size", outboard.name);
	if (!journal_may_follow(&stored.in, end, stored.tree.len))
		die(1, 0, "%s goes on after offset %" PRIu64
		    ", where an outboard would end: make one with encode --outboard",
		    outboard.name, end);
	return end;
}

/* The new hash must not vouch for a change of length that the user does not know of. */
static _Noreturn void die_resized(u64 old_len)
{
	die(1, 0, "%s is for a length of %" PRIu64 ", but %s has %" PRIu64
	    " bytes: if that is meant, add --start=%" PRIu64 " --count=%" PRIu64, outboard.name,
	    old_len, file.name, file.size, MIN(old_len, file.size),
	    file.size - MIN(old_len, file.size));
}

static void check_ranges(const struct args *args, u64 old_len)
{
	u64 limit = MAX(old_len, file.size), reach = 0;

	for (const struct blake3_range *r = args->ranges; r < args->ranges + args->nranges; r++) {
		if (r->start > limit || r->count > limit - r->start)
			die(1, 0, "the edit goes past the end of %s, at offset %" PRIu64
			    ": check --start and --count", file.name, file.size);
		reach = MAX(reach, r->start + r->count);
	}
	if (old_len == file.size && !args->nranges)
		die_usage(1, "update needs --start and --count, since the length has not changed");
	if (old_len > file.size && args->nranges && reach < file.size)
		die_resized(old_len);
}

static int read_content(void *arg, void *buf, size_t len, u64 offset)
{
	input_pread(&file, buf, len, offset);
	return 0;
}

static int encode_content(void *arg, const struct blake3_stored_tree *tree,
			  struct blake3_range range, struct blake3_piece *result)
{
	*result = encode_subtree(&file, tree, range);
	return 0;
}

static struct blake3_updater *fresh_updater(const struct args *args, u64 old_len)
{
	static struct blake3_range edits[MAX_EDITS];

	updater = (struct blake3_updater){
		.tree = &stored.tree,
		.content.read = read_content,
		.old_len = old_len,
		.new_len = file.size,
		.edits = memcpy(edits, args->ranges, args->nranges * sizeof(*edits)),
		.nedits = args->nranges,
		.work = updater.work ?: xalloc(blake3_work_size(&stored.tree)),
		.encode = encode_content,
	};
	return &updater;
}

static _Noreturn void die_mismatch(const struct blake3_updater *failed)
{
	if (failed->fault_in_content)
		die(1, 0, "%s does not match the hash in the chunk at offset %" PRIu64
		    ", outside the edit: check --start and --count, or encode it again",
		    file.name, failed->fault);
	die(1, 0, "%s does not match the hash at offset %" PRIu64 ": %s", outboard.name,
	    failed->fault, failed->fault <= BLAKE3_HEADER_SIZE ?
	    "give the hash from before the edit, or encode the file again" :
	    "it was changed, so encode the file again");
}

/* Tie the tree to the old hash, as it is stored or through the journal of an earlier run. */
static void check_tree(const struct args *args, bool unfinished, bool finished)
{
	void *saved = xalloc(BLAKE3_SAVED_VALUES(args->nranges) * BLAKE3_HASH_SIZE);
	int err = blake3_updater_check(fresh_updater(args, stored.tree.len), args->hash, saved);
	struct blake3_updater failed = updater;

	if (err == -ERANGE)
		die_resized(stored.tree.len);
	if (!err) {
		journal.old_len = stored.tree.len;
		journal.cvs = saved;
		return;
	}
	/* A finished update left a tree that agrees with itself; any other is damaged. */
	if (finished && !unfinished)
		finished = !blake3_updater_check(fresh_updater(args, stored.tree.len), NULL, saved);
	if ((!unfinished && !finished) ||
	    blake3_updater_resume(fresh_updater(args, journal.old_len), args->hash, journal.cvs))
		die_mismatch(&failed);
}

static void write_tree(const struct blake3_storage *to, u8 hash[BLAKE3_HASH_SIZE])
{
	progress_start("updating", 0);
	if (blake3_updater_write(&updater, to, hash))
		die(1, 0, "%s changed during the update: encode the file again", outboard.name);
	progress_stop();
}

static void print_hash(const u8 *hash)
{
	char hex[2 * BLAKE3_HASH_SIZE + 1];

	puts(hex_encode(hex, hash, BLAKE3_HASH_SIZE));
	fflush(stdout);
	check_stdout();
}

static void update_in_place(u64 end)
{
	/* One group has no parents to overwrite. */
	bool needs_journal = file.size > stored.tree.group_size;
	u8 hash[BLAKE3_HASH_SIZE];

	if (needs_journal)
		journal_begin(&outboard, end, &journal);
	write_tree(NULL, hash);
	print_hash(hash);
	if (!needs_journal)
		return;
	journal_keep(&outboard, &journal);
	if (ftruncate(outboard.fd, end))
		die(1, errno, "cannot write to %s", outboard.name);
}

static void replace_outboard(void)
{
	static struct stored next;
	static struct output draft;
	struct blake3_storage to;
	u8 hash[BLAKE3_HASH_SIZE];

	open_result(&draft, outboard.name, &file, NULL);
	if (!draft.renames)
		die(1, 0,
		    "a change of length must replace %s: put it in a folder that you can write",
		    outboard.name);
	to = stored_output(&next, &draft);
	write_tree(&to, hash);
	journal_keep(&draft, &journal);
	outputs_commit();
	print_hash(hash);
}

int cmd_update(const struct args *args)
{
	bool finished, unfinished;
	u64 end;

	open_files(args);
	journal = (struct journal){
		.args = args,
		.new_len = file.size,
		.cvs = xalloc(BLAKE3_SAVED_VALUES(args->nranges) * BLAKE3_HASH_SIZE),
	};
	finished = journal_find_finished(&outboard, &journal);
	end = examine_outboard(args, finished);
	unfinished = journal_find_unfinished(&outboard, end, &journal);
	check_ranges(args, stored.tree.len == file.size && (finished || unfinished) ?
			   journal.old_len : stored.tree.len);

	check_tree(args, unfinished, finished);
	journal.ncvs = updater.nsaved;
	if (stored.tree.len == file.size)
		update_in_place(end);
	else
		replace_outboard();
	return finish(0);
}
