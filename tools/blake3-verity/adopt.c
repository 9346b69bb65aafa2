// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Taking a volume's description from its manifest, or from the partition table of its image.
 *
 * Only the root hash can be signed.  So every other member of a manifest must either be
 * needed to reach that hash, or be exactly what build would write for it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "verity.h"

/* With these, a read can return data that does not match the root hash. */
#define LAX_FLAGS	(1 << IGNORE_CORRUPTION | 1 << CHECK_AT_MOST_ONCE)

static struct manifest manifest;

static void require(const struct verity *v, bool met, const char *member)
{
	if (!met)
		die(EXIT_PARAMS, 0,
		    "\"%s\" in %s is not what build writes for this root hash: someone has changed it, so get the original",
		    member, v->manifest);
}

/* Lay out the tree and the parity, for which no device need be open. */
static void plan(struct verity *v, u64 fec_roots)
{
	const char *problem = tree_plan(&v->tree, &v->params, v->hash_offset, true);

	if (problem)
		die(EXIT_PARAMS, 0, "%s: %s", v->manifest, problem);
	if (!fec_roots)
		return;
	v->fec_roots = fec_roots;
	v->fec_offset = tree_end(v);
	v->fec_covered = v->params.data_blocks + v->tree.end - v->tree.start;
	v->fec_blocks = fec_columns(v) * fec_roots;
}

static void check_layout(const struct verity *v, const struct manifest *m)
{
	u64 appended = roundup(data_end(v), v->params.hash_block_size);
	u64 end = m->fec_roots ? fec_end(v) : tree_end(v);

	require(v, m->hash_offset == (v->boot.gpt ? 0 : appended), "hash_offset");
	require(v, m->hash_blocks == v->tree.end - v->tree.start, "hash_blocks");
	require(v, m->fec_offset == v->fec_offset, "fec_offset");
	require(v, m->fec_blocks == v->fec_blocks, "fec_blocks");
	if (v->boot.gpt)
		require(v, m->data.offset == GPT_ALIGNMENT && m->data.size == data_end(v) &&
			m->hash.offset == GPT_ALIGNMENT + roundup(data_end(v), GPT_ALIGNMENT) &&
			m->hash.size == end && !memcmp(m->uuid, m->root, DIGEST_SIZE),
			"partitions");
}

static void check_line(const struct verity *v, const char *found, char *wanted, const char *member)
{
	require(v, found && wanted ? !strcmp(found, wanted) : !found && !wanted, member);
	free(wanted);
}

/* Without a seal, only the user can say that a line was meant to let such data through. */
static void check_unsealed(const struct verity *v)
{
	const struct boot *boot = &v->boot;
	unsigned int lax = boot->flags & LAX_FLAGS & ~v->flags;
	bool stock = boot->target && !strcmp(boot->target, STOCK_TARGET);

	if (lax && !v->unauthenticated)
		die(EXIT_PARAMS, 0,
		    "the boot line in %s lets changed data through, and the root hash does not cover that choice: if the image was built with --%s, say so here too",
		    v->manifest, flag_options(lax, " --"));
	if (stock && !v->params.hash_type && !v->unauthenticated &&
	    strcmp(v->target ?: "", STOCK_TARGET))
		die(EXIT_PARAMS, 0,
		    "the boot line in %s gives format 0 to a target that may let changed data through: if the image was built with --target=verity, say so here too",
		    v->manifest);
}

static void apply_seal(struct verity *v)
{
	u64 data_blocks;

	if (seal_read(&v->params, &v->boot, &data_blocks))
		require(v, data_blocks == v->params.data_blocks, "data_blocks");
	else
		check_unsealed(v);
}

/* Fill in what the command line would otherwise have had to say. */
static void adopt(struct verity *v, const struct manifest *m)
{
	v->hash.path = v->hash.path ?: v->data.path;
	v->data.path = v->data.path ?: v->hash.path;
	/* Two different devices are the partitions themselves, copied out of the image. */
	if (same_file(v->data.path, v->hash.path)) {
		v->data.part = m->data;
		v->hash.part = m->hash;
	}
	if (m->fec_roots)
		v->fec = v->hash;
	v->described = m;
	v->params = m->params;
	v->hash_offset = m->hash_offset;
	v->signature = m->signature;
	v->boot.gpt = m->data.size;
	memcpy(v->root, m->root, DIGEST_SIZE);
	plan(v, m->fec_roots);
}

/* @text has @len bytes and a NUL.  A @len of -EFBIG means that there were too many. */
void adopt_manifest_text(struct verity *v, char *text, ssize_t len)
{
	const struct manifest *m = &manifest;
	const char *problem = "it is 256 KiB or more";

	if (len >= 0)
		problem = manifest_parse(&manifest, text, len);
	if (problem)
		die(EXIT_PARAMS, 0, "%s is not a manifest as 'blake3-verity build' writes it: %s",
		    v->manifest, problem);
	adopt(v, m);
	check_layout(v, m);
	cmdline_guess(&v->boot, m->cmdline);
	apply_seal(v);
	check_line(v, m->cmdline, own_cmdline(v, &v->boot), "cmdline");
	check_line(v, m->systemd_cmdline, systemd_cmdline(v, &v->boot), "systemd_cmdline");
	/* The lines that we print or store from now on have them. */
	v->boot.no_safeguards = false;
}

/* The image is never named by the manifest's contents, which anyone may have written. */
char *image_beside(const char *name)
{
	int len = strlen(name) - strlen(".json");

	if (len <= 0 || strcmp(name + len, ".json"))
		die_usage(EXIT_PARAMS, "name the image, since %s does not end in .json", name);
	return xasprintf("%.*s", len, name);
}

void adopt_manifest(struct verity *v)
{
	static char text[MAX_MANIFEST];
	ssize_t len = read_small_file(v->manifest, text, sizeof(text));

	if (len < 0 && len != -EFBIG)
		die(EXIT_PARAMS, len, "cannot read %s", v->manifest);
	if (!v->data.path && !v->hash.path)
		v->data.path = image_beside(v->manifest);
	adopt_manifest_text(v, text, len);
}

/* The parity fills what the tree leaves of its partition.  Return 0 if that is nothing. */
static u64 find_fec_roots(struct verity v, const struct manifest *m)
{
	v.params = m->params;
	for (u64 roots = MIN_ROOTS; roots <= MAX_ROOTS; roots++) {
		plan(&v, roots);
		if (fec_end(&v) == m->hash.size)
			return roots;
	}
	return 0;
}

/* If @path is an image with partitions, let it stand for its own manifest. */
bool adopt_partitions(struct verity *v, const char *path)
{
	struct device disk = { .path = path };
	struct manifest *m = &manifest;
	u8 raw[SUPERBLOCK_SIZE] = {};
	const char *problem;
	struct partition_table table;

	if (!table_read(&table, path) || !table.part[HASH_PARTITION].size)
		return false;
	m->data = table.part[DATA_PARTITION];
	m->hash = table.part[HASH_PARTITION];
	memcpy(m->root, table.uuid, DIGEST_SIZE);
	m->signature = table.signature;
	device_open(&disk, O_RDONLY);
	device_read(&disk, raw, sizeof(raw), m->hash.offset);
	problem = !m->data.size ? "there is no first partition" :
		  superblock_parse(&m->params, raw) ?: table.problem;
	if (problem)
		die(EXIT_PARAMS, 0,
		    "the partitions of %s are damaged, or not as 'blake3-verity build' makes them: %s",
		    path, problem);
	close(disk.fd);

	v->manifest = path;
	m->fec_roots = find_fec_roots(*v, m);
	adopt(v, m);
	v->boot.usr = table.usr;
	apply_seal(v);
	return true;
}
