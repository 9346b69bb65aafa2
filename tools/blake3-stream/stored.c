// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The shape of a tree in a file. */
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

	with_header.format = combined ? BLAKE3_TREE_OUTBOARD : BLAKE3_TREE_COMBINED;
	if (blake3_stored_size(&with_header) != in->size)
		return;
	if (combined)
		die(1, 0, "%s ends early, at offset %" PRIu64
		    ": it has the size of an outboard; if it is one, give it as --outboard",
		    in->name, in->size);
	die(1, 0, "%s has the size of a combined encoding: make an outboard with encode --outboard",
	    in->name);
}

struct blake3_stored_tree stored_tree(const struct args *args, struct input *in, u64 len)
{
	struct blake3_stored_tree tree;

	if (!in->seekable)
		die(1, 0, "%s is not a file, and this command reads it out of order", in->name);
	tree = tree_shape(args, false, args->iroh ? len : header_length(in));
	tree.storage = input_storage(in);
	if (in->size >= blake3_stored_size(&tree))
		return tree;
	if (args->iroh)
		die(1, 0, "%s ends early, at offset %" PRIu64
		    ": if it is for another length than %" PRIu64 ", give that as --size",
		    in->name, in->size, len);
	in->at = in->size;
	die_cut_short(in);
}
