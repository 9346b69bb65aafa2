// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An update destroys the values that tie the rest of the tree to the old hash.
 * So that it can be run again, they are first put after the end of the outboard,
 * where decoders do not look.  They need no trust: they either lead to the old
 * hash or they do not.
 *
 * A finished outboard must be just as encode writes it, yet the caller may have
 * died before storing the new hash.  So the journal moves to an extended
 * attribute at the end, and stays there until the next update.  If no attribute
 * can hold it, it moves to a hidden file beside the outboard.
 */
#include <sys/xattr.h>

#include "stream.h"

#define ATTRIBUTE	"user.blake3-stream.journal"
#define MAGIC		"b3undo"
#define VERSION_3	MAGIC "3"
/* These have no checksum, and the first has one range in place of all after the hash. */
#define VERSION_1	MAGIC "1"
#define VERSION_2	MAGIC "2"

static size_t size_of(size_t nranges, size_t nvalues)
{
	return sizeof(struct journal) + nranges * sizeof(struct blake3_range) +
	       nvalues * BLAKE3_HASH_SIZE;
}

static size_t most_size(size_t nranges)
{
	return size_of(nranges, BLAKE3_SAVED_VALUES(nranges));
}

static bool is_version(const struct journal *journal, const char *magic)
{
	return !memcmp(journal->magic, magic, sizeof(journal->magic));
}

bool journal_follows(const struct input *outboard, u64 end, u64 len)
{
	u64 excess = outboard->size - end;
	char start[sizeof(MAGIC) - 1] = {};

	if (outboard->size <= end || excess > most_size(MAX_EDITS))
		return false;
	input_pread(outboard, start, MIN(excess, sizeof(start)), end);
	for (size_t i = 0; i < sizeof(start); i++)
		if (start[i] && start[i] != MAGIC[i])
			return false;
	/* The groups of a combined encoding would be just this long, and may be zeros. */
	return excess != len || !memcmp(start, MAGIC, sizeof(start));
}

bool journal_may_follow(const struct input *outboard, u64 end, u64 len)
{
	return outboard->size == end || outboard->size - end < MIN(most_size(0), len);
}

/* It is never 0, which marks an older version. */
static u32 checksum(const struct journal *journal)
{
	u8 digest[BLAKE3_HASH_SIZE];
	u32 sum;

	blake3(journal->ranges, le32toh(journal->nranges) * sizeof(*journal->ranges), digest);
	memcpy(&sum, digest, sizeof(sum));
	return sum | htole32(1);
}

struct journal *journal_make(const struct args *args, u64 old_len)
{
	struct journal *journal = xalloc(most_size(args->nranges));

	strcpy(journal->magic, VERSION_3);
	memcpy(journal->hash, args->hash, BLAKE3_HASH_SIZE);
	journal->old_len = htole64(old_len);
	journal->nranges = htole32(args->nranges);
	for (size_t i = 0; i < args->nranges; i++)
		journal->ranges[i] = (struct blake3_range){ htole64(args->ranges[i].start),
							    htole64(args->ranges[i].count) };
	journal->checksum = checksum(journal);
	return journal;
}

/* Whether @found is for the same hash, and not torn.  Version 1 becomes version 2. */
static bool counts(const struct args *args, struct journal *found, u64 len)
{
	if (is_version(found, VERSION_1)) {
		memmove(found->ranges, (u8 *)found + offsetof(struct journal, old_len),
			most_size(1));
		strcpy(found->magic, VERSION_2);
		found->old_len = htole64(len);
		found->nranges = htole32(1);
		found->checksum = 0;
	}
	if (memcmp(found->hash, args->hash, BLAKE3_HASH_SIZE) ||
	    le32toh(found->nranges) > MAX_EDITS)
		return false;
	return is_version(found, VERSION_2) ||
	       (is_version(found, VERSION_3) && found->checksum == checksum(found));
}

static bool has_our_ranges(const struct args *args, const struct journal *found)
{
	for (size_t i = 0; i < args->nranges; i++)
		if (le64toh(found->ranges[i].start) != args->ranges[i].start ||
		    le64toh(found->ranges[i].count) != args->ranges[i].count)
			return false;
	return le32toh(found->nranges) == args->nranges;
}

/* Enough for our own journal, and for the ranges of any other. */
static size_t room(const struct args *args)
{
	return size_of(MAX_EDITS, BLAKE3_SAVED_VALUES(args->nranges));
}

struct journal *journal_unfinished(const struct args *args, const struct output *outboard,
				   u64 end, u64 len)
{
	struct journal *found = xalloc(room(args));

	output_pread(outboard, found, room(args), end);
	if (!counts(args, found, len)) {
		free(found);
		return NULL;
	}
	if (has_our_ranges(args, found))
		return found;

	/* A hash that left that edit out would be the hash of no file. */
	die(1, 0,
	    "%s is in the middle of another update, %s: finish that first, or encode the file again",
	    outboard->name, !found->nranges ? "which has no range" :
	    xasprintf("whose first range is --start=%" PRIu64 " --count=%" PRIu64,
		      le64toh(found->ranges->start), le64toh(found->ranges->count)));
}

static bool is_ours(const struct args *args, struct journal *found, u64 len)
{
	return counts(args, found, len) && has_our_ranges(args, found);
}

static char *hidden_file(const struct output *outboard)
{
	const char *name = basename(outboard->name);

	return xasprintf("%.*s.%s.blake3-journal", (int)(name - outboard->name), outboard->name,
			 name);
}

struct journal *journal_finished(const struct args *args, const struct output *outboard, u64 len)
{
	struct journal *found = xalloc(room(args));
	__autofree char *path = hidden_file(outboard);
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	bool ours = pread_full(fd, found, room(args), 0) > 0 && is_ours(args, found, len);

	close(fd);
	if (ours || (fgetxattr(outboard->fd, ATTRIBUTE, found, room(args)) > 0 &&
		     is_ours(args, found, len)))
		return found;
	free(found);
	return NULL;
}

void journal_begin(const struct output *outboard, u64 end, const struct journal *journal, size_t n)
{
	output_pwrite(outboard, journal, size_of(le32toh(journal->nranges), n), end);
	output_sync(outboard);
}

/* The update is good even if its journal cannot be kept. */
static void keep_journal(const struct output *outboard, const void *journal, size_t size)
{
	static struct output hidden;
	char *path = hidden_file(outboard);
	int err;

	unlink(path);
	if (!fsetxattr(outboard->fd, ATTRIBUTE, journal, size, 0)) {
		output_sync(outboard);
		free(path);
		return;
	}
	err = output_open(&hidden, path, OUTPUT_REPLACE, 0600);
	if (err) {
		complain(err, "warning: store the hash, as it cannot be printed again: %s", path);
		return;
	}
	output_write(&hidden, journal, size);
	outputs_commit();
}

void journal_end(const struct output *outboard, u64 end, const struct journal *journal, size_t n)
{
	keep_journal(outboard, journal, size_of(le32toh(journal->nranges), n));
	if (ftruncate(outboard->fd, end))
		die(1, errno, "cannot write to %s", outboard->name);
}
