// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The devices to which install writes.  A boot finds a slot by its partitions' UUIDs, and
 * opens it by its superblock.  Both go before the first write, and come back only when
 * every block has been read back from the disk and checked.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "../repair.h"
#include "install.h"

/* An image with partitions that goes to one device brings its own table. */
static bool takes_table(const struct verity *v)
{
	return v->data.part.size;
}

static void claim(struct device *dev, const struct params *p)
{
	int sector_size = SECTOR_SIZE;
	struct stat st;

	if (stat(dev->path, &st))
		die(EXIT_DEVICE, errno, "install creates no device or file, and cannot use %s",
		    dev->path);
	if (fetch_reads_from(&st))
		die(EXIT_PARAMS, 0, "%s is the image itself: name the slot that is to receive it",
		    dev->path);
	device_open(dev, O_RDWR | (S_ISBLK(st.st_mode) ? O_EXCL : 0));

	/* A lease is granted only if nothing else has the file open, not even a loop device. */
	signal(SIGIO, SIG_IGN);
	if (S_ISREG(dev->st.st_mode) && fcntl(dev->fd, F_SETLEASE, F_WRLCK) && errno == EAGAIN)
		die(EXIT_BUSY, 0, "%s is in use: close it, or choose the idle slot", dev->path);
	fcntl(dev->fd, F_SETLEASE, F_UNLCK);

	if (S_ISBLK(dev->st.st_mode) && !ioctl(dev->fd, BLKSSZGET, &sector_size) &&
	    (u64)sector_size > MIN(p->data_block_size, p->hash_block_size))
		die(EXIT_PARAMS, 0,
		    "%s has sectors of %d bytes, which are larger than the image's blocks: build it with --sector-size=%d",
		    dev->path, sector_size, sector_size);
}

/* Name the partitions, so that a boot finds the slot only if it is @complete. */
static void relabel(const struct slot *slot, bool complete)
{
	bool one_disk = slot->disk[0] && slot->disk[1] && !strcmp(slot->disk[0], slot->disk[1]);
	uuid_t uuids[SIGNATURE_PARTITION];

	memcpy(uuids, slot->v->root, sizeof(uuids));
	if (!complete) {
		derive_uuid(uuids[DATA_PARTITION], "incomplete data", slot->v->root);
		derive_uuid(uuids[HASH_PARTITION], "incomplete tree", slot->v->root);
	}
	if (one_disk)
		partitions_relabel(slot->disk[0], slot->partition, uuids, countof(uuids));
	for (size_t i = 0; !one_disk && i < countof(uuids); i++)
		if (slot->disk[i])
			partitions_relabel(slot->disk[i], &slot->partition[i], &uuids[i], 1);
}

/* This also refuses a disk without a GPT, before anything is written. */
static bool is_labelled(const struct slot *slot)
{
	bool labelled = true;

	if (takes_table(slot->v))
		return !table_compare(slot->v, slot->whole.path);
	for (enum role role = DATA_PARTITION; role < SIGNATURE_PARTITION; role++) {
		const char *disk = slot->disk[role];
		uuid_t uuid;

		partition_id(uuid, slot->v->root, role);
		labelled &= !disk || partition_has_uuid(disk, slot->partition[role], uuid);
	}
	return labelled;
}

/* Refuse to overwrite a partition table, unless it is that of an image. */
static void check_whole(struct slot *slot)
{
	const struct verity *v = slot->v;
	const char *path = slot->whole.path;
	struct partition_table table;
	size_t number;

	if (takes_table(v) && partition_find(&slot->whole, &number))
		die_usage(EXIT_PARAMS,
			  "this image has partitions, so name one for its data and one for its tree");
	if (table_read(&table, path) && table.count &&
	    !(takes_table(v) && table.is_image && table.count <= NR_ROLES))
		die(EXIT_PARAMS, 0,
		    "%s has partitions, which would be lost: name the slot's own, or first run 'wipefs --all' on it",
		    path);
}

void slot_open(struct slot *slot, struct verity *v)
{
	struct device *data = &v->data, *hash = &v->hash;
	bool apart = v->boot.gpt ? !takes_table(v) : !same_file(data->path, hash->path);
	u64 end = fec_end(v);
	u8 superblock[SUPERBLOCK_SIZE];

	if (apart && !v->boot.gpt)
		die_usage(EXIT_PARAMS,
			  "this image keeps its tree after its data, so name one device");
	*slot = (struct slot){ .v = v, .whole.path = data->path };
	claim(&slot->whole, &v->params);
	check_whole(slot);
	device_require(&slot->whole, apart ? data_end(v) : takes_table(v) ? gpt_image_size(v) : end,
		       apart ? "data" : "image");
	*data = device_part(&slot->whole, data->part);
	if (apart) {
		claim(hash, &v->params);
		device_require(hash, end, "hash tree");
		slot->disk[DATA_PARTITION] = partition_find(data, &slot->partition[DATA_PARTITION]);
		slot->disk[HASH_PARTITION] = partition_find(hash, &slot->partition[HASH_PARTITION]);
	} else {
		*hash = device_part(&slot->whole, hash->part);
	}
	if (v->fec.path)
		v->fec = *hash;

	superblock_build(superblock, &v->params);
	slot->mending = device_holds(hash, superblock, sizeof(superblock), v->hash_offset);
	slot->labelled = is_labelled(slot);
}

static void sync_slot(const struct verity *v)
{
	device_sync(&v->data);
	device_sync(&v->hash);
}

static void clear(const struct device *dev, u64 start, u64 end)
{
	u8 *zeros = xalloc(end - start);

	if (end > start && !device_holds(dev, zeros, end - start, start))
		device_write(dev, zeros, end - start, start);
	free(zeros);
}

/*
 * Where the tree follows the data, each version has its superblock in another place.  That
 * of the slot's last version is the first one that lies just where its own data would end.
 */
static u64 find_superblock(const struct device *dev)
{
	u8 *buf = xalloc(MiB);
	u64 at;

	for (at = 0; at + SUPERBLOCK_SIZE <= dev->size; at += SECTOR_SIZE) {
		struct params p;

		if (!(at % MiB))
			device_salvage(dev, buf, MIN(MiB, dev->size - at), at, MiB, NULL);
		if (!superblock_parse(&p, buf + at % MiB) &&
		    roundup(p.data_blocks * p.data_block_size, p.hash_block_size) == at)
			break;
	}
	free(buf);
	return at;
}

/* A slot that is being mended stays as bootable as it was. */
static void begin_change(struct slot *slot)
{
	const struct verity *v = slot->v;
	u64 old;

	if (slot->changed)
		return;
	slot->changed = true;
	old = v->boot.gpt ? 0 : find_superblock(&v->hash);
	if (old != v->hash_offset && old + SUPERBLOCK_SIZE <= v->hash.size) {
		clear(&v->hash, old, old + SUPERBLOCK_SIZE);
		slot->mending = false;
	}
	if (!slot->labelled && takes_table(v)) {
		clear(&slot->whole, 0, GPT_ALIGNMENT);
		clear(&slot->whole, slot->whole.size - GPT_ALIGNMENT, slot->whole.size);
	} else if (!slot->labelled) {
		relabel(slot, false);
	}
	if (!slot->mending)
		clear(&v->hash, v->hash_offset, v->hash_offset + head_size(v));
	sync_slot(v);
}

void slot_write(struct slot *slot, const struct device *dev, const void *buf, size_t len,
		u64 offset)
{
	begin_change(slot);
	device_write(dev, buf, len, offset);
}

/* Give a whole disk what lies around the data and the tree in the image. */
static void write_table(struct slot *slot)
{
	struct verity *v = slot->v;
	struct output out = { .name = slot->whole.path, .fd = slot->whole.fd };
	int sector_size;

	if (!ioctl(out.fd, BLKSSZGET, &sector_size))
		v->recipe.sector_size = sector_size;
	clear(&slot->whole, v->hash.part.offset + v->hash.part.size, gpt_image_size(v));
	gpt_write(v, &out);
	device_sync(&slot->whole);
	/* The kernel refuses if the disk can have no partitions, which does no harm. */
	ioctl(out.fd, BLKRRPART);
}

static bool parity_is_sound(const struct verity *v)
{
	struct parity_survey survey;
	bool sound;

	fec_compare(v, &survey);
	sound = is_zero(survey.differs, howmany(fec_columns(v), NBBY));
	free(survey.differs);
	return sound;
}

void slot_finish(struct slot *slot)
{
	struct verity *v = slot->v;
	u8 *head = xalloc(head_size(v));

	if (!slot->mending || !slot->labelled)
		begin_change(slot);
	if (device_same(&v->data, &v->hash) || takes_table(v))
		clear(&slot->whole, v->data.part.offset + data_end(v),
		      v->hash.part.offset + v->hash_offset);
	/* The parity follows from the rest, so it is never fetched. */
	if (v->fec.path && !(slot->mending && parity_is_sound(v)))
		fec_encode(v);
	sync_slot(v);
	posix_fadvise(v->data.fd, 0, 0, POSIX_FADV_DONTNEED);
	posix_fadvise(v->hash.fd, 0, 0, POSIX_FADV_DONTNEED);
	volume_check(v);

	superblock_build(head, &v->params);
	if (!device_holds(&v->hash, head, head_size(v), v->hash_offset))
		slot_write(slot, &v->hash, head, head_size(v), v->hash_offset);
	sync_slot(v);
	free(head);
	if (!takes_table(v))
		relabel(slot, true);
	else if (!slot->labelled)
		write_table(slot);
}
