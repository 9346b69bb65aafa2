// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fit the parameters to the devices, and refuse whatever does not fit. */
#include <ctype.h>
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

void volume_read_superblock(struct verity *v)
{
	const char *problem = "it ends before the superblock does";
	u8 raw[SUPERBLOCK_SIZE];

	if (v->hash_offset <= v->hash.size && v->hash.size - v->hash_offset >= sizeof(raw)) {
		device_read(&v->hash, raw, sizeof(raw), v->hash_offset);
		problem = superblock_parse(&v->params, raw);
	}
	if (problem)
		die(EXIT_PARAMS, 0, "%s is not a valid VERITY device: %s", v->hash.path, problem);
}

static void read_root_file(const char *path, u8 root[DIGEST_SIZE])
{
	char text[4096], *hex;
	ssize_t len = read_small_file(path, text, sizeof(text));

	if (len < 0)
		die(EXIT_PARAMS, len, "cannot read the root hash from %s", path);
	if (is_utf16(text, len))
		die(EXIT_PARAMS, 0, "%s is UTF-16: save it as UTF-8 or ASCII", path);
	hex = skip_bom(text);
	hex += strspn(hex, " \t\r\n");
	if (!hex_decode(root, hex, DIGEST_SIZE) || isalnum((u8)hex[2 * DIGEST_SIZE]))
		die(EXIT_PARAMS, 0, "%s must begin with a root hash of 64 hex digits", path);
}

static void read_root(struct verity *v)
{
	u8 given[DIGEST_SIZE];

	if (v->root_file)
		read_root_file(v->root_file, v->root);
	else if (!v->root_hex)
		die_usage(EXIT_PARAMS, "give the root hash, or --root-hash-file");
	if (!v->root_hex)
		return;
	if (!hex_decode(given, v->root_hex, DIGEST_SIZE) || v->root_hex[2 * DIGEST_SIZE])
		die(EXIT_PARAMS, 0, "the root hash must be 64 hex digits, not '%s'", v->root_hex);
	if (v->root_file && memcmp(given, v->root, DIGEST_SIZE))
		die(EXIT_PARAMS, 0, "%s holds another root hash than the one given", v->root_file);
	memcpy(v->root, given, DIGEST_SIZE);
}

/* Open a formatted volume for reading. */
void volume_load(struct verity *v)
{
	device_open(&v->data, O_RDONLY);
	device_open(&v->hash, O_RDONLY);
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
	read_root(v);
}
