// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Trees in files: their shapes, and reading and writing them for the library. */
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "stream.h"

struct blake3_stored_tree tree_shape(const struct args *args, bool combined, u64 len)
{
	return (struct blake3_stored_tree){
		.len = len,
		.group_size = args->group_size,
		.format = combined ? BLAKE3_TREE_COMBINED :
			  args->iroh ? BLAKE3_TREE_IROH : BLAKE3_TREE_OUTBOARD,
	};
}

u64 iroh_length(const struct args *args, const struct input *content)
{
	if (args->size != BLAKE3_UNKNOWN_LENGTH)
		return args->size;
	if (!content->seekable)
		die(1, 0, "iroh's outboards hold no length, and %s has none: give --size",
		    content->name);
	return content->size;
}

static u64 header_length(const struct input *in)
{
	u64 len = BLAKE3_UNKNOWN_LENGTH;

	if (in->size >= sizeof(len))
		input_pread(in, &len, sizeof(len), 0);
	return le64toh(len);
}

/* Exit if some group size gives a tree like @other the size of @in.  iroh's own comes first. */
static void try_group_sizes(const struct input *in, struct blake3_stored_tree other, u64 wanted)
{
	u32 found = 0;

	for (other.group_size = BLAKE3_CHUNK_SIZE; other.group_size <= BLAKE3_MAX_GROUP_SIZE;
	     other.group_size *= 2)
		if (blake3_stored_size(&other) == in->size &&
		    (!found || other.group_size == IROH_GROUP_SIZE))
			found = other.group_size;
	if (found)
		die(1, 0, "%s %s offset %" PRIu64
		    ": it has the size of a tree with groups of %u KiB; if it is one, give --format=%s --group-size=%u",
		    in->name, in->size < wanted ? "ends early, at" : "goes on after",
		    MIN(in->size, wanted), found / 1024,
		    other.format == BLAKE3_TREE_IROH ? "iroh" : "bao", found);
}

void check_shape(const struct args *args, const struct input *in, bool combined,
		 const struct input *content)
{
	struct blake3_stored_tree with_header, bare;
	u64 wanted;

	if (!in->seekable)
		return;
	with_header = tree_shape(args, combined, header_length(in));
	with_header.format = combined ? BLAKE3_TREE_COMBINED : BLAKE3_TREE_OUTBOARD;
	bare = tree_shape(args, combined, args->size);
	bare.format = BLAKE3_TREE_IROH;
	if (content && content->seekable)
		bare.len = iroh_length(args, content);

	wanted = blake3_stored_size(args->iroh ? &bare : &with_header);
	/* With a journal, an outboard can have just the size of another shape of tree. */
	if (wanted == in->size ||
	    (!combined && journal_follows(in, wanted, args->iroh ? bare.len : with_header.len)))
		return;
	try_group_sizes(in, with_header, wanted);
	try_group_sizes(in, bare, wanted);
}

/* Reads start at one parent after each seek, and double from there. */
static int read_stored(void *arg, void *buf, size_t len, u64 offset)
{
	struct stored *stored = arg;

	if (len > BLAKE3_PARENT_SIZE || offset > stored->in.size ||
	    len > stored->in.size - offset) {
		input_pread(&stored->in, buf, len, offset);
		return 0;
	}
	if (offset < stored->at || offset + len > stored->at + stored->len) {
		size_t ahead = offset == stored->at + stored->len ? 2 * stored->len : 0;

		stored->len = MIN(MAX(MIN(ahead, sizeof(stored->buf)), len),
				  stored->in.size - offset);
		stored->at = offset;
		input_pread(&stored->in, stored->buf, stored->len, offset);
	}
	memcpy(buf, stored->buf + (offset - stored->at), len);
	return 0;
}

/* Several threads may write at once, but only while none reads. */
static int write_stored(void *arg, const void *buf, size_t len, u64 offset)
{
	struct stored *stored = arg;

	__atomic_store_n(&stored->len, 0, __ATOMIC_RELAXED);
	output_pwrite(stored->out, buf, len, offset);
	return 0;
}

static int sync_stored(void *arg)
{
	output_sync(((struct stored *)arg)->out);
	return 0;
}

struct blake3_storage stored_output(struct stored *stored, const struct output *out)
{
	stored->out = out;
	stored->in.name = out->name;
	stored->in.fd = out->fd;
	return (struct blake3_storage){ read_stored, write_stored, sync_stored, stored };
}

void stored_root(const struct stored *stored, u8 hash[BLAKE3_HASH_SIZE])
{
	u8 root[BLAKE3_PARENT_SIZE];

	input_pread(&stored->in, root, sizeof(root),
		    stored->tree.format == BLAKE3_TREE_IROH ? 0 : BLAKE3_HEADER_SIZE);
	blake3_hash_root(root, hash);
}

void stored_examine(struct stored *stored, const struct args *args, u64 len)
{
	struct input *in = &stored->in;

	if (!in->seekable)
		die(1, 0, "%s is not a file, and this command reads it out of order", in->name);
	stored->tree = tree_shape(args, false, args->iroh ? len : header_length(in));
	stored->tree.storage = (struct blake3_storage){ .read = read_stored, .arg = stored };
	if (in->size >= blake3_stored_size(&stored->tree))
		return;
	if (args->iroh)
		die(1, 0, "%s ends early, at offset %" PRIu64
		    ": if it is for another length than %" PRIu64 ", give that as --size",
		    in->name, in->size, len);
	in->pos = in->size;
	die_cut_short(in);
}
