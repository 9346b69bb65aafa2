// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fit the parameters to the devices, and refuse whatever does not fit. */
#include <fcntl.h>
#include <string.h>

#include "verity.h"

/*
 * Without --data-blocks, all of the data device is data.  If an area starts inside it,
 * that is often one from an earlier format, and a larger offset would be the wrong cure.
 */
static void refuse_old_area(const struct verity *v, const struct device *dev, u64 offset,
			    const char *area)
{
	u64 size = v->params.data_block_size;
	u8 raw[SUPERBLOCK_SIZE] = {};
	struct params old;

	if (!device_same(dev, &v->data) || offset < size || offset >= v->data.size)
		return;
	if (pread_full(v->hash.fd, raw, sizeof(raw), v->hash_offset) == sizeof(raw) &&
	    !superblock_parse(&old, raw)) {
		u64 old_end = old.data_blocks * old.data_block_size;

		if (old_end <= offset && !(old_end % size))
			die(EXIT_PARAMS, 0,
			    "the %s area overlaps the data area, because %s was formatted before: give --data-blocks=%ju",
			    area, v->data.path, (uintmax_t)(old_end / size));
	}
	/* An earlier format would have left a superblock, though perhaps for another hash. */
	if (dev == &v->hash && !v->no_superblock && memcmp(raw, VERITY_MAGIC, sizeof(VERITY_MAGIC)))
		return;
	die(EXIT_PARAMS, 0,
	    "the %s area overlaps the data area: if %s was formatted before and its data ends at byte %ju, give --data-blocks=%ju; if all of it is data, put the area after its end",
	    area, v->data.path, (uintmax_t)(offset - offset % size), (uintmax_t)(offset / size));
}

/* For a volume that the command line describes.  Its devices are open. */
void volume_size_data(struct verity *v)
{
	struct params *p = &v->params;
	const char *problem = params_check(p);
	u64 spare;

	if (problem)
		die(EXIT_PARAMS, 0, "%s", problem);
	if (p->data_blocks)
		return;
	if (!v->data.size)
		die(EXIT_PARAMS, 0, "%s is empty", v->data.path);
	refuse_old_area(v, &v->hash, v->hash_offset, "hash");
	refuse_old_area(v, &v->fec, v->fec_offset, "FEC");

	p->data_blocks = v->data.size / p->data_block_size;
	spare = v->data.size % p->data_block_size;
	if (!spare)
		return;
	complain(0, "the last %" PRIu64 " bytes of %s fill no block, and would be unprotected",
		 spare, v->data.path);
	if (p->data_blocks)
		complain(0, "to leave them out, give --data-blocks=%" PRIu64, p->data_blocks);
	die(EXIT_PARAMS, 0, "to pad an image file, run: truncate -s %%%" PRIu64 " FILE",
	    p->data_block_size);
}

static void require_after(const char *area, const char *option, u64 offset,
			  const char *other, u64 other_end)
{
	if (offset < other_end)
		die(EXIT_PARAMS, 0,
		    "the %s area overlaps the %s area: give %s=%ju or more, or fewer --data-blocks",
		    area, other, option, (uintmax_t)other_end);
}

/* Lay out the tree and the parity.  Devices that exist are open. */
void volume_plan(struct verity *v)
{
	const char *problem = tree_plan(&v->tree, &v->params, v->hash_offset, !v->no_superblock);

	if (problem)
		die(EXIT_PARAMS, 0, "%s", problem);
	if (v->data.path)
		device_require(&v->data, data_end(v), "data blocks");
	if (device_same(&v->data, &v->hash))
		require_after("hash", "--hash-offset", v->hash_offset, "data", data_end(v));
	if (device_same(&v->fec, &v->hash))
		require_after("FEC", "--fec-offset", v->fec_offset, "hash", tree_end(v));
	if (device_same(&v->fec, &v->data))
		require_after("FEC", "--fec-offset", v->fec_offset, "data", data_end(v));
	if (v->fec.path)
		fec_plan(v);
}

/*
 * Lay out an image as build does, for which no device need be open.  The tree follows the data,
 * or has a partition of its own.  The parity follows the tree, and is empty if it has no roots.
 * Return NULL, or what is wrong.
 */
const char *image_plan(struct verity *v)
{
	const struct params *p = &v->params;
	const char *problem;

	if (v->fec_roots && p->data_block_size != p->hash_block_size)
		return "FEC needs the data and hash block sizes to be equal";
	v->hash_offset = v->boot.gpt ? 0 : roundup(data_end(v), p->hash_block_size);
	problem = tree_plan(&v->tree, p, v->hash_offset, true);
	if (problem)
		return problem;
	v->fec_offset = tree_end(v);
	v->fec_covered = p->data_blocks + v->tree.end - v->tree.start;
	v->fec_blocks = fec_columns(v) * v->fec_roots;
	if (v->boot.gpt) {
		u64 second = GPT_ALIGNMENT + roundup(data_end(v), GPT_ALIGNMENT);

		v->part[DATA_PARTITION] = (struct partition){ GPT_ALIGNMENT, data_end(v) };
		v->part[HASH_PARTITION] = (struct partition){ second, fec_end(v) };
	}
	return NULL;
}

/* With a manifest, the superblock is only a copy of what is known, and may be damaged. */
void volume_read_superblock(struct verity *v)
{
	const char *problem = NULL;
	u8 raw[SUPERBLOCK_SIZE];

	if (v->hash_offset > v->hash.size || v->hash.size - v->hash_offset < sizeof(raw)) {
		problem = "it ends before the superblock does";
	} else if (v->manifest) {
		superblock_build(raw, &v->params);
		v->bad_superblock = !device_holds(&v->hash, raw, sizeof(raw), v->hash_offset);
	} else {
		device_read(&v->hash, raw, sizeof(raw), v->hash_offset);
		problem = superblock_parse(&v->params, raw);
	}
	if (problem)
		die(EXIT_PARAMS, 0, "%s is not a valid VERITY device: %s", v->hash.path, problem);
}

void volume_require_superblock(const struct verity *v)
{
	if (v->bad_superblock)
		die(EXIT_PARAMS, 0,
		    "the superblock in %s does not agree with %s: one is damaged, or they come from different builds",
		    v->hash.path, v->manifest);
}

/* Open a formatted volume, and make sure of its root hash. */
void volume_load(struct verity *v)
{
	device_open(&v->data, v->writable ? O_RDWR : O_RDONLY);
	device_open(&v->hash, v->writable ? O_RDWR : O_RDONLY);
	if (v->fec.path)
		device_open(&v->fec, O_RDONLY);

	if (!v->no_superblock)
		volume_read_superblock(v);
	else if (v->have_salt)
		volume_size_data(v);
	else
		die(EXIT_PARAMS, 0, "--no-superblock needs the --salt that format printed");
	volume_plan(v);
	if (v->tree.levels)
		device_require(&v->hash, tree_end(v), "hash tree");
	if (v->fec.path)
		device_require(&v->fec, fec_end(v), "FEC data");
	trust_require(v);
}
