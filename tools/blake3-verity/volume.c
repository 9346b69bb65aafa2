// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fit the parameters to the devices, and refuse whatever does not fit. */
#include <ctype.h>
#include <errno.h>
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

static bool same_params(const struct params *a, const struct params *b)
{
	u8 raw[2][SUPERBLOCK_SIZE];

	superblock_build(raw[0], a);
	superblock_build(raw[1], b);
	return !memcmp(raw[0], raw[1], SUPERBLOCK_SIZE);
}

void volume_read_superblock(struct verity *v)
{
	const struct params described = v->params;
	const char *problem = "it ends before the superblock does";
	u8 raw[SUPERBLOCK_SIZE];

	if (v->hash_offset <= v->hash.size && v->hash.size - v->hash_offset >= sizeof(raw)) {
		device_read(&v->hash, raw, sizeof(raw), v->hash_offset);
		problem = superblock_parse(&v->params, raw);
	}
	if (problem)
		die(EXIT_PARAMS, 0, "%s is not a valid VERITY device: %s", v->hash.path, problem);
	if (v->manifest && !same_params(&v->params, &described))
		die(EXIT_PARAMS, 0,
		    "the superblock in %s does not agree with %s: one is damaged, or they come from different builds",
		    v->hash.path, v->manifest);
}

/* The image is never named by the manifest's contents, which anyone may have written. */
static const char *image_beside(const char *manifest)
{
	int len = strlen(manifest) - strlen(".json");

	if (len <= 0 || strcmp(manifest + len, ".json"))
		die_usage(EXIT_PARAMS, "name the image, since %s does not end in .json", manifest);
	return xasprintf("%.*s", len, manifest);
}

static bool same_file(const char *a, const char *b)
{
	struct device first = {}, second = {};

	return !stat(a, &first.st) && !stat(b, &second.st) && device_same(&first, &second);
}

/* Fill in what the command line would otherwise have had to say. */
void volume_read_manifest(struct verity *v)
{
	static char text[MAX_MANIFEST];
	static struct manifest m;
	ssize_t len = read_small_file(v->manifest, text, sizeof(text));
	const char *problem = len == -EFBIG ? "it is 256 KiB or more" : NULL;

	if (len < 0 && !problem)
		die(EXIT_PARAMS, len, "cannot read %s", v->manifest);
	problem = problem ?: manifest_parse(&m, text, len);
	if (problem)
		die(EXIT_PARAMS, 0, "%s is not a manifest as 'blake3-verity build' writes it: %s",
		    v->manifest, problem);

	v->hash.path = v->hash.path ?: v->data.path ?: image_beside(v->manifest);
	v->data.path = v->data.path ?: v->hash.path;
	/* Two different devices are the partitions themselves, copied out of the image. */
	if (same_file(v->data.path, v->hash.path)) {
		v->data.part = m.data;
		v->hash.part = m.hash;
	}
	if (m.fec_roots) {
		v->fec = v->hash;
		v->fec_offset = m.fec_offset;
		v->fec_roots = m.fec_roots;
	}
	v->params = m.params;
	v->hash_offset = m.hash_offset;
	v->signature = m.signature;
	memcpy(v->root, m.root, DIGEST_SIZE);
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

/* @earlier is the file that has given a root hash already, or NULL. */
static void accept_root(struct verity *v, const u8 root[DIGEST_SIZE], const char *earlier)
{
	if (earlier && memcmp(root, v->root, DIGEST_SIZE))
		die(EXIT_PARAMS, 0, "%s holds another root hash than the one given", earlier);
	memcpy(v->root, root, DIGEST_SIZE);
}

static void read_root(struct verity *v)
{
	const char *source = v->manifest;
	u8 given[DIGEST_SIZE];

	if (!source && !v->root_file && !v->root_hex)
		die_usage(EXIT_PARAMS, "give the root hash, --root-hash-file or --manifest");
	if (v->root_file) {
		read_root_file(v->root_file, given);
		accept_root(v, given, source);
		source = v->root_file;
	}
	if (!v->root_hex)
		return;
	if (!hex_decode(given, v->root_hex, DIGEST_SIZE) || v->root_hex[2 * DIGEST_SIZE])
		die(EXIT_PARAMS, 0, "the root hash must be 64 hex digits, not '%s'", v->root_hex);
	accept_root(v, given, source);
}

/* Open a formatted volume, and check its signature if there is a certificate. */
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
	read_root(v);
	if (v->signature_file)
		signature_read(&v->signature, v->signature_file);
	if (v->cert)
		signature_check(&v->signature, v->root, v->cert);
}
