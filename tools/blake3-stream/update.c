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

static struct input file, before;
static struct output outboard;
static struct stored stored;
static struct journal journal;
static struct blake3_updater updater;

static void open_files(const struct args *args)
{
	struct stat st;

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
	/* The other update may have replaced the file since we opened it. */
	if ((flock(outboard.fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
	    stat(outboard.name, &st) || !is_open_on(outboard.fd, &st))
		die(1, 0, "%s is locked by another update: wait for that to end", outboard.name);
	if (!S_ISREG(st.st_mode) || is_open_on(file.fd, &st))
		die(1, 0, "%s must be a regular file, from encode --outboard", outboard.name);
	stored.in = (struct input){ outboard.name, outboard.fd, true, .size = st.st_size };
}

/* Return where the outboard proper ends. */
static u64 examine_outboard(const struct args *args, bool ran_before)
{
	u64 end;

	/* --size gives the length before this update, which may have run already. */
	if (!ran_before)
		check_shape(args, &stored.in, false, &file);
	stored_examine(&stored, args, ran_before ? file.size : iroh_length(args, &file));
	stored.tree.storage = stored_output(&stored, &outboard);
	end = blake3_stored_size(&stored.tree);
	if (journal_follows(&stored.in, end, stored.tree.len))
		return end;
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

static int encode_content(void *arg, const struct blake3_stored_tree *tree,
			  struct blake3_range range, struct blake3_piece *result)
{
	*result = encode_subtree(&file, tree, range);
	return 0;
}

static struct blake3_updater *fresh_updater(const struct args *args, u64 old_len)
{
	/* resume_in_whole_groups() adds a group at each end of a range, and one for a cut. */
	static struct blake3_range edits[3 * MAX_EDITS + 1];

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

/* The new hash would vouch for all of the group at @start. */
static _Noreturn void die_partial(u64 start)
{
	u64 size = stored.tree.group_size;

	die(1, 0, "cannot tell whether the rest of the %s at offset %" PRIu64
	    " has changed: give the old bytes with --before, or vouch for all of it by adding --start=%"
	    PRIu64 " --count=%" PRIu64, size == BLAKE3_CHUNK_SIZE ? "chunk" : "group", start, start,
	    MIN(size, file.size - start));
}

static void check_with_before(const struct args *args)
{
	const struct blake3_storage undone = { .read = read_before, .arg = (void *)args };
	int err = blake3_updater_check_before(fresh_updater(args, journal.old_len), args->hash,
					      &undone);

	if (err == -ERANGE)
		die_resized(journal.old_len);
	if (err && updater.fault_in_content)
		die_mismatch(&updater);
	if (err)
		die(1, 0,
		    "with the ranges taken from %s, %s does not match the hash: it has changed outside them, or else that file, the hash or %s is wrong",
		    before.name, file.name, outboard.name);
}

/* Earlier releases took whole groups for any ranges, and their journals hold values for those. */
static int resume_in_whole_groups(const struct args *args, bool *widened)
{
	struct blake3_updater *up = fresh_updater(args, journal.old_len);
	int err;

	while ((err = blake3_updater_resume(up, args->hash, journal.cvs)) == -EDOM) {
		up->edits[up->nedits++] = (struct blake3_range){ up->fault, args->group_size };
		*widened = true;
	}
	return err;
}

/*
 * Tie the tree to the old hash, as it is stored or through the journal of an earlier run.
 * Return true if that run has accepted more than the ranges.
 */
static bool check_tree(const struct args *args, bool unfinished, bool finished)
{
	void *saved = xalloc(BLAKE3_SAVED_VALUES(args->nranges) * BLAKE3_HASH_SIZE);
	int err = blake3_updater_check(fresh_updater(args, stored.tree.len), args->hash, saved);
	struct blake3_updater failed = updater;
	bool widened = false;

	if (err == -ERANGE)
		die_resized(stored.tree.len);
	if (!err) {
		journal.cvs = saved;
		return false;
	}
	/* A finished update left a tree that agrees with itself; any other is damaged. */
	if (finished && !unfinished)
		finished = !blake3_updater_check(fresh_updater(args, stored.tree.len), NULL, saved);
	if ((unfinished || finished) && !resume_in_whole_groups(args, &widened) &&
	    (!widened || file.size > stored.tree.group_size))
		return widened;
	if (err == -EDOM)
		die_partial(failed.fault);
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

/* Once the caller has the hash, the journal leaves the end of the outboard. */
static void conclude(const struct output *out, u64 end, const u8 *hash)
{
	print_hash(hash);
	journal_keep(out, &journal);
	if (ftruncate(out->fd, end))
		die(1, errno, "cannot write to %s", out->name);
}

static void update_in_place(u64 end)
{
	u8 hash[BLAKE3_HASH_SIZE];

	/* One group has no parents to overwrite. */
	if (file.size > stored.tree.group_size)
		journal_begin(&outboard, end, &journal);
	write_tree(NULL, hash);
	conclude(&outboard, end, hash);
}

static void replace_outboard(u64 end)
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
	journal_begin(&draft, end, &journal);
	outputs_commit();
	/* On NFS this fails, because the lock that the commit holds already keeps others out. */
	flock(draft.fd, LOCK_EX | LOCK_NB);
	conclude(draft.renames ? &draft : &outboard, end, hash);
}

/* To hash the groups again would accept whatever has changed in them since. */
static void print_stored_hash(const struct args *args)
{
	u8 hash[BLAKE3_HASH_SIZE];

	stored_root(&stored, hash);
	if (!memcmp(hash, args->hash, sizeof(hash)))
		die(1, 0, "%s still has the old hash: give --before, or whole groups as the ranges",
		    outboard.name);
	print_hash(hash);
}

int cmd_update(const struct args *args)
{
	struct blake3_stored_tree new_shape;
	bool finished, unfinished, widened = false;
	u64 end, new_end;

	open_files(args);
	journal = (struct journal){
		.args = args,
		.new_len = file.size,
		.cvs = xalloc(BLAKE3_SAVED_VALUES(args->nranges) * BLAKE3_HASH_SIZE),
	};
	new_shape = tree_shape(args, false, file.size);
	new_end = blake3_stored_size(&new_shape);
	finished = journal_find_finished(&outboard, &journal);
	unfinished = journal_find_unfinished(&outboard, new_end, &journal);
	end = examine_outboard(args, finished || unfinished);
	/* This stops at the journal of another update, after which the length has changed. */
	if (end != new_end)
		journal_find_unfinished(&outboard, end, &journal);
	if (stored.tree.len != file.size || (!finished && !unfinished))
		journal.old_len = stored.tree.len;
	check_ranges(args, journal.old_len);

	if (args->before)
		check_with_before(args);
	else
		widened = check_tree(args, unfinished, finished);
	journal.ncvs = updater.nsaved;
	if (widened && !unfinished)
		print_stored_hash(args);
	else if (stored.tree.len == file.size)
		update_in_place(end);
	else
		replace_outboard(new_end);
	return finish(0);
}
