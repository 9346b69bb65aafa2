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
 */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "stream.h"

#define ATTRIBUTE	"user.blake3-stream.journal"
#define HEAD_SIZE	offsetof(struct journal, cvs)

void journal_init(struct journal *journal, const struct args *args)
{
	*journal = (struct journal) {
		.magic = "b3undo1",
		.start = htole64(args->start),
		.count = htole64(args->count),
	};
	memcpy(journal->hash, args->hash, BLAKE3_HASH_SIZE);
}

enum journal_kind journal_find(const struct output *outboard, u64 end, struct journal *journal)
{
	enum journal_kind kind = JOURNAL_UNFINISHED;
	struct journal found = {};
	ssize_t len = pread_full(outboard->fd, &found, sizeof(found), end);

	if (len < 0)
		die(1, len, "cannot read %s", outboard->name);
	if (len < (ssize_t)HEAD_SIZE || memcmp(&found, journal, offsetof(struct journal, start))) {
		kind = JOURNAL_FINISHED;
		if (fgetxattr(outboard->fd, ATTRIBUTE, &found, sizeof(found)) < 0 ||
		    memcmp(&found, journal, HEAD_SIZE))
			return JOURNAL_NONE;
	}
	/* A hash that left that edit out would be the hash of no file. */
	if (memcmp(&found, journal, HEAD_SIZE))
		die(1, 0, "%s is in the middle of another update: finish that first, with --start=%"
		    PRIu64 " --count=%" PRIu64, outboard->name, le64toh(found.start),
		    le64toh(found.count));
	*journal = found;
	return kind;
}

void journal_begin(const struct output *outboard, u64 end, const struct journal *journal,
		   unsigned int ncvs)
{
	output_pwrite(outboard, journal, HEAD_SIZE + ncvs * BLAKE3_HASH_SIZE, end);
	output_sync(outboard);
}

void journal_finish(const struct output *outboard, u64 end, const struct journal *journal,
		    unsigned int ncvs)
{
	/* Not every file system has these, and the update is good without. */
	if (!fsetxattr(outboard->fd, ATTRIBUTE, journal, HEAD_SIZE + ncvs * BLAKE3_HASH_SIZE, 0))
		output_sync(outboard);
	if (ftruncate(outboard->fd, end))
		die(1, errno, "cannot write to %s", outboard->name);
}
