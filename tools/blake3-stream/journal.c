// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An update destroys the values that tie the rest of the tree to the old hash.
 * So that it can be run again, they are first put after the end of the outboard,
 * where decoders do not look.  They need no checksum and no trust: they either
 * lead to the old hash or they do not.
 *
 * A finished outboard must be just as encode writes it, yet the caller may have
 * died before storing the new hash.  So the journal moves to an extended
 * attribute at the end, and stays there until the next update.
 *
 * A journal is a head, some ranges and the values.  Its numbers are little-endian.
 * For one range and no change of length, the head has that range, and the magic of
 * the first version.  Otherwise it has the old length and the number of ranges.
 * An update with --before has a third magic and no values, as it can compute them.
 */
#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#include "stream.h"

#define ATTRIBUTE	"user.blake3-stream.journal"
#define MAGIC		"b3undo"
#define ONE_RANGE	MAGIC "1"
#define ANY_RANGES	MAGIC "2"
#define WITH_BEFORE	MAGIC "3"

struct head {
	char magic[8];
	u8 hash[BLAKE3_HASH_SIZE];
	union {
		struct blake3_range range;
		struct {
			u64 old_len, nranges;
		};
	};
	struct blake3_range ranges[];
};

static size_t most_size(size_t nranges)
{
	return sizeof(struct head) + nranges * sizeof(struct blake3_range) +
	       BLAKE3_SAVED_VALUES(nranges) * BLAKE3_HASH_SIZE;
}

static struct blake3_range little_endian(struct blake3_range range)
{
	return (struct blake3_range){ htole64(range.start), htole64(range.count) };
}

/* Return room for the whole journal, with all that comes before the values in *@size bytes. */
static struct head *make_head(const struct args *args, u64 old_len, u64 new_len, size_t *size)
{
	bool simple = args->nranges == 1 && old_len == new_len && !args->before;
	struct head *head = xalloc(most_size(args->nranges));

	strcpy(head->magic, simple ? ONE_RANGE : args->before ? WITH_BEFORE : ANY_RANGES);
	memcpy(head->hash, args->hash, BLAKE3_HASH_SIZE);
	*size = sizeof(*head);
	if (simple) {
		head->range = little_endian(args->ranges[0]);
		return head;
	}
	head->old_len = htole64(old_len);
	head->nranges = htole64(args->nranges);
	for (size_t i = 0; i < args->nranges; i++)
		head->ranges[i] = little_endian(args->ranges[i]);
	*size += args->nranges * sizeof(*head->ranges);
	return head;
}

static bool is_version(const struct head *head, const char *magic)
{
	return !memcmp(head->magic, magic, sizeof(head->magic));
}

/* Fill in @journal if @found is that of the same update. */
static bool take(const struct head *found, struct journal *journal)
{
	u64 old_len = is_version(found, ONE_RANGE) ? journal->new_len : le64toh(found->old_len);
	size_t size;
	struct head *ours = make_head(journal->args, old_len, journal->new_len, &size);
	bool same = !memcmp(found, ours, size);

	if (same) {
		journal->old_len = old_len;
		memcpy(journal->cvs, (const u8 *)found + size,
		       BLAKE3_SAVED_VALUES(journal->args->nranges) * BLAKE3_HASH_SIZE);
	}
	free(ours);
	return same;
}

static _Noreturn void die_busy(const char *name, const struct head *found)
{
	bool simple = is_version(found, ONE_RANGE);
	const struct blake3_range *first = simple ? &found->range : found->ranges;

	die(1, 0, "%s is in the middle of another update: finish that first, with --start=%" PRIu64
	    " --count=%" PRIu64 "%s%s", name, le64toh(first->start), le64toh(first->count),
	    is_version(found, WITH_BEFORE) ? ", --before" : "",
	    simple ? "" : " and its other ranges, or encode the file again");
}

bool journal_follows(const struct input *outboard, u64 end, u64 content_len)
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
	return excess != content_len || !memcmp(start, MAGIC, sizeof(start));
}

bool journal_may_follow(const struct input *outboard, u64 end, u64 content_len)
{
	return outboard->size == end || outboard->size - end < MIN(most_size(0), content_len);
}

bool journal_find_unfinished(const struct output *outboard, u64 end, struct journal *journal)
{
	const struct args *args = journal->args;
	struct head *found = xalloc(most_size(args->nranges));
	ssize_t len = pread_full(outboard->fd, found, most_size(args->nranges), end);
	bool ours;

	if (len < 0)
		die(1, len, "cannot read %s", outboard->name);
	ours = (size_t)len >= sizeof(*found) &&
	       (is_version(found, ONE_RANGE) || is_version(found, ANY_RANGES) ||
		is_version(found, WITH_BEFORE)) &&
	       !memcmp(found->hash, args->hash, BLAKE3_HASH_SIZE);
	/* A hash that left that edit out would be the hash of no file. */
	if (ours && !take(found, journal))
		die_busy(outboard->name, found);
	free(found);
	return ours;
}

bool journal_find_finished(const struct output *outboard, struct journal *journal)
{
	size_t size = most_size(journal->args->nranges);
	struct head *found = xalloc(size);
	bool ours = fgetxattr(outboard->fd, ATTRIBUTE, found, size) >= 0 && take(found, journal);

	free(found);
	return ours;
}

static void *pack(const struct journal *journal, size_t *size)
{
	u8 *bytes = (u8 *)make_head(journal->args, journal->old_len, journal->new_len, size);

	memcpy(bytes + *size, journal->cvs, journal->ncvs * BLAKE3_HASH_SIZE);
	*size += journal->ncvs * BLAKE3_HASH_SIZE;
	return bytes;
}

void journal_begin(const struct output *outboard, u64 end, const struct journal *journal)
{
	size_t size;
	void *bytes = pack(journal, &size);

	output_pwrite(outboard, bytes, size, end);
	output_sync(outboard);
	free(bytes);
}

void journal_keep(const struct output *outboard, const struct journal *journal)
{
	size_t size;
	void *bytes = pack(journal, &size);

	/* Not every file system has these, or room in them, and the update is good without. */
	if (!fsetxattr(outboard->fd, ATTRIBUTE, bytes, size, 0))
		output_sync(outboard);
	free(bytes);
}
