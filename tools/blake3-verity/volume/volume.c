// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fit the parameters to the devices, and refuse whatever does not fit. */
#include "volume.h"

/*
 * Without --data-blocks, all of the data device is data.  If an area starts inside it,
 * that is often one from an earlier format, and a larger offset would be the wrong cure.
 */
static void refuse_old_area(const struct volume *v, const struct device *dev, u64 offset,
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
void volume_size_data(struct volume *v)
{
	struct params *p = &v->params;
	u64 spare;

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
void volume_plan(struct volume *v)
{
	refuse_if(tree_plan(&v->tree, &v->params, v->hash_offset, !v->no_superblock));
	if (v->data.path)
		device_require(&v->data, data_end(v), "data blocks");
	if (device_same(&v->data, &v->hash))
		require_after("hash", "--hash-offset", v->hash_offset, "data", data_end(v));
	if (device_same(&v->fec, &v->hash))
		require_after("FEC", "--fec-offset", v->fec_offset, "hash", tree_end(v));
	if (device_same(&v->fec, &v->data))
		require_after("FEC", "--fec-offset", v->fec_offset, "data", data_end(v));
	if (v->fec.path)
		refuse_if(fec_plan(v, device_same(&v->fec, &v->hash) ? v->fec_offset :
				      MAX(v->hash.size, tree_end(v))));
}

/* If the parameters are known, the superblock is only a copy of them, and may be damaged. */
static void read_superblock(struct volume *v, bool params_known)
{
	const char *problem = NULL;
	u8 raw[SUPERBLOCK_SIZE];

	if (v->hash_offset > v->hash.size || v->hash.size - v->hash_offset < sizeof(raw)) {
		problem = "it ends before the superblock does";
	} else if (params_known) {
		superblock_build(raw, &v->params);
		v->bad_superblock = !device_holds(&v->hash, raw, sizeof(raw), v->hash_offset);
	} else {
		device_read(&v->hash, raw, sizeof(raw), v->hash_offset);
		problem = superblock_parse(&v->params, raw);
	}
	if (problem)
		die(EXIT_PARAMS, 0, "%s is not a valid VERITY device: %s", v->hash.path, problem);
}

/* Open a formatted volume, whose data need not be named.  The parity is only read. */
void volume_open(struct volume *v, int mode, bool params_known)
{
	if (v->data.path)
		device_open(&v->data, mode);
	device_open(&v->hash, mode);
	if (v->fec.path)
		device_open(&v->fec, O_RDONLY);
	if (v->no_superblock)
		volume_size_data(v);
	else
		read_superblock(v, params_known);
	volume_plan(v);
}

void volume_require_areas(const struct volume *v)
{
	if (v->tree.levels)
		device_require(&v->hash, tree_end(v), "hash tree");
	if (v->fec.path)
		device_require(&v->fec, fec_end(v), "FEC data");
}
