// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What install would overwrite on a device, and whether it may.
 *
 * libblkid finds the signatures there, as wipefs would.  An image's own data has signatures
 * too, and may be anything from erofs to LUKS or a whole disk.  So a signature is accepted only
 * if a hash tree in the slot vouches for the block that holds it.  A file system that has been
 * made there since, or mounted for writing, has changed that block.
 */
#include <blkid/blkid.h>
#include <openssl/evp.h>
#include <sys/uio.h>

#include "install.h"

#define ALGORITHM_OFFSET	32
#define FIELDS_REACH		72

/* A volume that a slot may hold.  One from veritysetup may have @sha256 for its hash. */
struct old_volume {
	struct volume v;
	bool found, sha256;
};

/* Copy what libblkid has under one name or the other, and return its size. */
static size_t lookup(blkid_probe probe, const char *name, const char *other, char out[MAGIC_TEXT])
{
	const char *value = "";
	size_t size = 0;

	if (blkid_probe_lookup_value(probe, name, &value, &size))
		blkid_probe_lookup_value(probe, other, &value, &size);
	memset(out, 0, MAGIC_TEXT);
	size = MIN(size, MAGIC_TEXT - 1);
	memcpy(out, value, size);
	return size;
}

/* Return false if a part of the device could not be read. */
static bool find_magics(struct occupant *found, const struct device *dev)
{
	blkid_probe probe = allocated(blkid_new_probe());
	int result = blkid_probe_set_device(probe, dev->fd, dev->part.offset, dev->size);

	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_MAGIC | BLKID_SUBLKS_TYPE |
					  BLKID_SUBLKS_UUID | BLKID_SUBLKS_UUIDRAW |
					  BLKID_SUBLKS_BADCSUM);
	blkid_probe_enable_partitions(probe, 1);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_MAGIC | BLKID_PARTS_FORCE_GPT);
	while (!result && found->nr_magics < MAX_MAGICS && !(result = blkid_do_probe(probe))) {
		struct magic *magic = &found->magics[found->nr_magics];
		char text[MAGIC_TEXT];

		if (!lookup(probe, "TYPE", "PTTYPE", magic->type))
			continue;
		found->nr_magics++;
		magic->size = lookup(probe, "SBMAGIC", "PTMAGIC", text);
		magic->uuid_size = lookup(probe, "UUID_RAW", "UUID", magic->uuid);
		lookup(probe, "SBMAGIC_OFFSET", "PTMAGIC_OFFSET", text);
		if (!parse_u64(text, &magic->offset))
			magic->offset = UINT64_MAX;
		/* This only hides it from the next round. */
		result = blkid_do_wipe(probe, 1);
	}
	blkid_free_probe(probe);
	return result > 0;
}

static bool parse_old_volume(struct old_volume *old, const u8 *superblock)
{
	u8 raw[SUPERBLOCK_SIZE];

	if (memcmp(superblock, VERITY_MAGIC, sizeof(VERITY_MAGIC)) &&
	    memcmp(superblock, UNCHECKED_MAGIC, sizeof(UNCHECKED_MAGIC)))
		return false;
	memcpy(raw, superblock, sizeof(raw));
	memcpy(raw, VERITY_MAGIC, sizeof(VERITY_MAGIC));
	old->sha256 = !memcmp(raw + ALGORITHM_OFFSET, "sha256", sizeof("sha256"));
	if (old->sha256)
		memcpy(raw + ALGORITHM_OFFSET, "blake3", sizeof("blake3"));
	return !superblock_parse(&old->v.params, raw);
}

static void load_old_volume(struct old_volume *old, const struct device *data,
			    const struct device *hash, u64 offset)
{
	struct volume *v = &old->v;
	u8 raw[SUPERBLOCK_SIZE];

	*v = (struct volume){ .data = *data, .hash = *hash, .hash_offset = offset };
	old->found = offset + sizeof(raw) <= hash->size &&
		     device_salvage(hash, raw, sizeof(raw), offset, sizeof(raw), NULL) &&
		     parse_old_volume(old, raw) && !tree_plan(&v->tree, &v->params, offset, true) &&
		     data_end(v) <= data->size && tree_end(v) <= hash->size;
}

/*
 * Where the tree follows the data, each version has its superblock in another place.  That
 * of the slot's last version is the first one that lies just where its own data would end.
 * A device that begins with a blank MiB is not searched.  Return where the old contents end.
 */
static u64 find_appended(struct old_volume *old, const struct device *dev)
{
	const struct params *p = &old->v.params;
	__autofree u8 *buf = xalloc(MiB);
	u64 end = 0;

	old->found = false;
	progress_start("search", dev->size);
	for (u64 at = 0; !old->found && at + SUPERBLOCK_SIZE <= dev->size; at += SECTOR_SIZE) {
		if (!(at % MiB)) {
			size_t len = MIN(MiB, dev->size - at);

			device_salvage(dev, buf, len, at, MiB, NULL);
			progress_add(len);
			if (memcmp(buf, buf + 1, len - 1))
				end = at + len;
		}
		if (!end)
			break;
		if (parse_old_volume(old, buf + at % MiB) &&
		    roundup(data_end(&old->v), p->hash_block_size) == at)
			load_old_volume(old, dev, dev, at);
	}
	progress_stop();
	return end;
}

static void sha256_block(const struct params *p, const u8 *block, u8 digest[DIGEST_SIZE])
{
	EVP_MD_CTX *ctx = allocated(EVP_MD_CTX_new());

	EVP_DigestInit(ctx, EVP_sha256());
	EVP_DigestUpdate(ctx, p->salt, p->hash_type ? p->salt_size : 0);
	EVP_DigestUpdate(ctx, block, p->data_block_size);
	EVP_DigestUpdate(ctx, p->salt, p->hash_type ? 0 : p->salt_size);
	EVP_DigestFinal(ctx, digest, NULL);
	EVP_MD_CTX_free(ctx);
}

static bool in_data(const struct volume *v, const struct device *dev, const struct magic *magic)
{
	return device_same(dev, &v->data) && magic->offset < data_end(v);
}

static bool is_read_only(const struct magic *magic)
{
	return !strcmp(magic->type, "erofs") || !strcmp(magic->type, "squashfs");
}

static bool tree_vouches(const struct old_volume *old, const struct device *dev,
			 const struct magic *magic)
{
	const struct volume *v = &old->v;
	__autofree u8 *block = NULL;
	u8 digest[DIGEST_SIZE] = {};
	size_t size = v->params.data_block_size;
	u64 index;

	if (!old->found || !in_data(v, dev, magic))
		return false;
	/* A volume of one block has no tree, and no writable file system is so small. */
	if (!v->tree.levels)
		return is_read_only(magic);

	index = magic->offset / size;
	block = xalloc(size);
	device_salvage(dev, block, size, index * size, size, NULL);
	if (old->sha256)
		sha256_block(&v->params, block, digest);
	else
		digest_blocks(&v->params, block, size, 1, digest);
	return device_holds(&v->hash, digest, sizeof(digest),
			    level_extent(v, 0).offset + index * DIGEST_SIZE);
}

static void copy_block(void *arg, u64 index, const u8 *block)
{
	const struct iovec *to = arg;

	memcpy(to->iov_base, block, to->iov_len);
}

/*
 * For a damaged block or tree: whether the image has that signature too, with the same UUID.
 * Where there is no UUID, the fields around the magic number must be the same.  If the format is
 * writable, the whole sector must be, because a change there may mean that someone has stored data.
 *
 * Reproducible builds give unrelated file systems the same fields, so the rest of the block must
 * agree too.  An eighth of it may be damaged if the slot is known to have @held the image.
 */
static bool image_vouches(const struct image *img, const struct magic *magic, bool held)
{
	const struct volume *v = &img->volume;
	size_t size = v->params.data_block_size, at = magic->offset % size, wrong = 0;
	size_t reach = magic->uuid_size ? 0 : FIELDS_REACH, sector = at - at % SECTOR_SIZE;
	size_t from = at - MIN(at, reach), to = MIN(at + magic->size + reach, size);
	__autofree u8 *block = xalloc(size);
	__autofree u8 *found = xalloc(size);
	const u8 wanted = 1;
	struct fetch_list list = {
		img->part[DATA_PARTITION].offset + magic->offset - at, 1, size, &wanted,
		copy_block, &(struct iovec){ block, size },
	};

	fetch_blocks(&list);
	device_salvage(&v->data, found, size, magic->offset - at, SECTOR_SIZE, NULL);
	if (!is_read_only(magic) && memcmp(found + sector, block + sector, SECTOR_SIZE))
		return false;
	for (size_t i = 0; i < size; i++)
		wrong += found[i] != block[i];
	return wrong <= (held ? size / 8 : 0) && !memcmp(found + from, block + from, to - from) &&
	       memmem(block, size, magic->uuid, magic->uuid_size);
}

/* Whether the slot has the image's superblock, the top of its tree, or its partitions' UUIDs. */
static bool held_image(const struct slot *slot)
{
	const struct volume *v = slot->v;
	struct extent top = level_extent(v, v->tree.levels - 1);
	__autofree u8 *block = xalloc(top.block_size);

	device_salvage(top.dev, block, top.block_size, top.offset, top.block_size, NULL);
	return slot->repairing ||
	       (slot->labelled && (slot->disk[0] || slot->img->layout == WHOLE_DISK)) ||
	       block_matches(&v->params, block, top.block_size, v->root);
}

/* Whether @dev has the partitions of an image and no others, each with nothing else in it. */
static bool is_disk_image(const struct slot *slot, struct occupant *found, const struct device *dev)
{
	struct partition_table table = {};
	struct device parts[2];
	struct occupant inner;

	partitions_read(&table, dev->path);
	if (dev->part.size || !table.is_image ||
	    table.count != SIGNATURE_PARTITION + table.is_signed)
		return false;
	for (size_t i = 0; i < countof(parts); i++) {
		if (!table.part[i].size)
			return false;
		parts[i] = device_part(dev, table.part[i]);
	}
	occupant_check(&inner, slot, &parts[0], &parts[1]);
	occupant_check(&inner, slot, &parts[1], &parts[0]);
	found->end = parts[0].part.offset + parts[0].size;
	return true;
}

static _Noreturn void refuse(const struct device *dev, const struct magic *magic)
{
	die(EXIT_PARAMS, 0,
	    "%s%s holds %s, which is no part of a verity image and would be lost: name the slot's own devices, or if nothing on it is needed, first run 'wipefs --all' on %s",
	    dev->part.size ? "a partition of " : "", dev->path,
	    xasprintf(strstr("gpt dos PMBR", magic->type) ? "a partition table (%s)" : "%s",
		      magic->type), dev->path);
}

void occupant_check(struct occupant *found, const struct slot *slot, const struct device *dev,
		    const struct device *partner)
{
	enum { THIS, AS_DATA, APPENDED, NR_CANDIDATES };
	__autofree struct old_volume *old = xalloc(NR_CANDIDATES * sizeof(*old));
	const struct volume *v = slot->v;
	bool held = held_image(slot), searched = false;

	*found = (struct occupant){};
	if (!find_magics(found, dev) && !held)
		die(EXIT_PARAMS, errno, "cannot read %s to see what it holds", dev->path);
	old[THIS] = (struct old_volume){ .v = *v, .found = held };
	if (partner)
		load_old_volume(&old[AS_DATA], dev, partner, 0);

	for (const struct magic *m = found->magics; m < found->magics + found->nr_magics; m++) {
		bool is_table = !strcmp(m->type, "gpt") || !strcmp(m->type, "PMBR");

		if (!strcmp(m->type, "DM_verity_hash") || tree_vouches(&old[THIS], dev, m) ||
		    tree_vouches(&old[AS_DATA], dev, m) ||
		    (is_table && is_disk_image(slot, found, dev)))
			continue;
		if ((held || is_read_only(m)) && in_data(v, dev, m) &&
		    image_vouches(slot->img, m, held))
			continue;
		/* Both copies of the image's own table are damaged. */
		if (held && slot->img->layout == WHOLE_DISK && !strcmp(m->type, "PMBR"))
			continue;
		if (!searched)
			found->end = find_appended(&old[APPENDED], dev);
		searched = true;
		if (!tree_vouches(&old[APPENDED], dev, m))
			refuse(dev, m);
	}

	/* Data with no signature has an old superblock too. */
	if (!searched && !partner && !slot->repairing && !found->end)
		found->end = find_appended(&old[APPENDED], dev);
	if (old[AS_DATA].found)
		found->end = MAX(found->end, data_end(&old[AS_DATA].v));
	if (old[APPENDED].found)
		found->superblock = old[APPENDED].v.hash_offset;
}
