// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The update command.  If the length stays, the outboard is changed in place, under
 * a journal.  If not, most nodes move, so a new outboard takes the old one's name.
 */
#include <sys/file.h>

#include "stream.h"

static struct input file, before, stored;
/* This is the same file as @stored. */
static struct output outboard;
static struct blake3_stored_tree tree;
static struct blake3_updater updater;
static struct journal *journal;

/* Other updates keep away from a locked outboard, but encode or mv may take its name. */
static void require_same_outboard(void)
{
	struct stat named;

	if (stat(outboard.name, &named) || !same_inode(&named, &stored.st))
		die(1, 0, "%s was replaced or removed during the update: run the command again",
		    outboard.name);
}

static void open_files(const struct args *args)
{
	input_open(&file, args->input);
	if (!file.seekable)
		die(1, 0, "%s is not a file or a block device, which update needs", file.name);
	if (args->before)
		input_open(&before, args->before);
	if (args->before && !before.seekable)
		die(1, 0, "%s is not a file or a block device, which --before needs", before.name);

	outboard.name = args->outboard;
	outboard.fd = open(outboard.name, O_RDWR | O_CLOEXEC);
	if (outboard.fd < 0)
		die(1, errno, "cannot open %s for writing", outboard.name);
	if (flock(outboard.fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		die(1, 0, "%s is locked by another update: wait for that to end", outboard.name);
	stored = (struct input){ outboard.name, outboard.fd, .seekable = true };
	if (fstat(stored.fd, &stored.st) || !S_ISREG(stored.st.st_mode) ||
	    same_inode(&file.st, &stored.st))
		die(1, 0, "%s must be a regular file, from encode --outboard", outboard.name);
	stored.size = stored.st.st_size;
	refuse_input(outboard.name, &stored.st);
	if (is_open_on(STDOUT_FILENO, &stored.st))
		die(1, 0, "standard output is %s: send the hash to another file", outboard.name);
	require_same_outboard();
}

/* Return where the outboard proper ends. */
static u64 examine_outboard(const struct args *args, bool ran_before)
{
	u64 end;

	/* --size gives the length before this update, which may have run already. */
	if (!ran_before)
		check_shape(args, &stored, false, &file);
	tree = stored_tree(args, &stored, ran_before ? file.size : iroh_length(args, &file));
	tree.storage = output_storage(&outboard);
	end = blake3_stored_size(&tree);
	if (journal_follows(&stored, end, tree.len))
		return end;
	if (args->iroh && stored.size > end && !(stored.size % BLAKE3_PARENT_SIZE))
		die(1, 0, "%s is for a longer file: give the old length as --size", outboard.name);
	if (!journal_may_follow(&stored, end, tree.len))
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

static void read_old_bytes(u8 *buf, u64 from, u64 to)
{
	if (from >= to)
		return;
	if (to > before.size)
		die(1, 0, "%s ends before offset %" PRIu64
		    ": --before needs the old bytes of every range and of a cut, at their old offsets",
		    before.name, to);
	input_pread(&before, buf, to - from, from);
}

/* The file with its edits undone. */
static int read_before(void *arg, void *buf, size_t len, u64 offset)
{
	const struct args *args = arg;
	u64 end = offset + len, kept = MIN(end, MAX(offset, file.size)) - offset;

	input_pread(&file, buf, kept, offset);
	read_old_bytes((u8 *)buf + kept, offset + kept, end);
	for (const struct blake3_range *r = args->ranges; r < args->ranges + args->nranges; r++) {
		u64 from = MIN(MAX(r->start, offset), end);

		read_old_bytes((u8 *)buf + (from - offset), from, MIN(r->start + r->count, end));
	}
	return 0;
}

static struct blake3_updater *fresh_updater(const struct args *args, u64 old_len)
{
	static struct blake3_range edits[MAX_EDITS];

	updater = (struct blake3_updater){
		.tree = &tree,
		.content = input_storage(&file),
		.old_len = old_len,
		.new_len = file.size,
		.edits = memcpy(edits, args->ranges, args->nranges * sizeof(*edits)),
		.nedits = args->nranges,
		.work = updater.work ?: xalloc(blake3_work_size(&tree)),
		.encode = encode_subtree,
		.before = { .read = args->before ? read_before : NULL, .arg = (void *)args },
	};
	return &updater;
}

static _Noreturn void die_refused(const struct blake3_updater *failed, int err)
{
	u64 at = failed->fault, size = tree.group_size;

	inputs_check();
	if (err == -ERANGE)
		die_resized(failed->old_len);
	if (err == -EDOM)
		die(1, 0, "cannot tell whether the rest of the %s at offset %" PRIu64
		    " has changed: give the old bytes with --before, or vouch for all of it by adding --start=%"
		    PRIu64 " --count=%" PRIu64, size == BLAKE3_CHUNK_SIZE ? "chunk" : "group",
		    at, at, MIN(size, file.size - at));
	if (failed->fault_in_content)
		die(1, 0, "%s does not match the hash in the chunk at offset %" PRIu64
		    ", outside the edit: check --start and --count, or encode it again",
		    file.name, at);
	if (failed->before.read)
		die(1, 0,
		    "with the ranges taken from %s, %s does not match the hash: it has changed outside them, or else that file, the hash or %s is wrong",
		    before.name, file.name, outboard.name);
	die(1, 0, "%s does not match the hash at offset %" PRIu64 ": %s", outboard.name, at,
	    at <= BLAKE3_HEADER_SIZE ?
	    "give the hash from before the edit, or encode the file again" :
	    "it was changed, so encode the file again");
}

/* Tie the tree to the old hash.  Return true if that took the values of the @earlier run. */
static bool check_tree(const struct args *args, u64 old_len, struct journal *earlier)
{
	struct blake3_updater failed;
	int err;

	journal = journal_make(args, old_len);
	err = blake3_updater_check(fresh_updater(args, args->before ? old_len : tree.len),
				   args->hash, journal_values(journal));
	if (!err)
		return false;
	if (!earlier)
		die_refused(&updater, err);

	/*
	 * Older journals are from runs that accepted parts of groups, and are finished in the
	 * same way.  But those cannot have overwritten a tree that has no parents.
	 */
	failed = updater;
	fresh_updater(args, old_len);
	updater.whole_groups = !earlier->checksum && file.size > tree.group_size;
	if (blake3_updater_resume(&updater, args->hash, journal_values(earlier)))
		die_refused(&failed, err);
	free(journal);
	journal = earlier;
	return true;
}

static void write_tree(const struct blake3_storage *to, u8 hash[BLAKE3_HASH_SIZE])
{
	progress_start("updating", 0);
	if (blake3_updater_write(&updater, to, hash))
		die(1, 0, "%s changed during the update: encode the file again", outboard.name);
	progress_stop();
	inputs_check();
	require_same_outboard();
}

static void print_hash(const u8 *hash)
{
	puts(digest_hex(hash));
	fflush(stdout);
	check_stdout();
}

static void update_in_place(u64 end, bool resumed)
{
	u8 hash[BLAKE3_HASH_SIZE];

	/* One group has no parents to overwrite.  A resumed run must not risk its only journal. */
	if (file.size > tree.group_size && !resumed)
		journal_begin(&outboard, end, journal, updater.nsaved);
	write_tree(NULL, hash);
	print_hash(hash);
	journal_end(&outboard, end, journal, updater.nsaved);
}

static void replace_outboard(u64 end)
{
	static struct output next;
	struct blake3_storage to = output_storage(&next);
	u8 hash[BLAKE3_HASH_SIZE];

	open_result(&next, outboard.name);
	if (!next.renames)
		die(1, 0,
		    "a change of length must replace %s: put it in a folder that you can write, and do not bind-mount it",
		    outboard.name);
	output_lock(&next);
	/* On NFS this fails, because the first lock already keeps other updates out. */
	flock(next.fd, LOCK_EX | LOCK_NB);
	write_tree(&to, hash);
	require_unchanged(stored.fd, &stored.st, stored.name);
	journal_begin(&next, end, journal, updater.nsaved);
	outputs_commit();
	print_hash(hash);
	journal_end(next.renames ? &next : &outboard, end, journal, updater.nsaved);
}

static int compare_tree(void *arg, const void *buf, size_t len, u64 offset)
{
	__autofree void *found = xalloc(len);

	output_pread(&outboard, found, len, offset);
	if (memcmp(found, buf, len))
		die(1, 0,
		    "this update has run before, but %s does not match %s since then: give the hash that it printed, or encode the file again",
		    outboard.name, file.name);
	return 0;
}

/* Go through a finished update again, and compare in place of writing. */
static void repeat_update(void)
{
	u8 hash[BLAKE3_HASH_SIZE];

	tree.storage.write = compare_tree;
	write_tree(NULL, hash);
	print_hash(hash);
}

int cmd_update(const struct args *args)
{
	static struct journal *unfinished, *earlier;
	u64 old_len, end, new_end;
	bool resumed;

	open_files(args);
	tree = tree_shape(args, false, file.size);
	new_end = blake3_stored_size(&tree);
	unfinished = journal_unfinished(args, &outboard, new_end, file.size);
	earlier = unfinished ?: journal_finished(args, &outboard, file.size);
	end = examine_outboard(args, earlier);
	if (tree.len != file.size) {
		/* This stops at another update's journal.  Ours would have left the new length. */
		free(journal_unfinished(args, &outboard, end, tree.len));
		earlier = NULL;
	}
	old_len = earlier ? le64toh(earlier->old_len) : tree.len;
	check_ranges(args, old_len);
	resumed = check_tree(args, old_len, earlier);
	inputs_check();

	if (tree.len != file.size)
		replace_outboard(new_end);
	else if (resumed && !unfinished)
		repeat_update();
	else
		update_in_place(end, resumed);
	return finish(0);
}
