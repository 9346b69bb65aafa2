// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The devices to which install writes.  A boot finds a slot by its partitions' UUIDs, and
 * opens it by its superblock.  Both go before the first write, and come back only when
 * every block has been read back from the disk and checked.
 *
 * The old data's signatures go first too, and the start of the new data is written last.
 * So nothing takes a half-written slot for a file system, and the next run may write to it.
 */
#include <linux/fs.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "install.h"

/* btrfs has the last of the usual superblocks, at 64 KiB. */
#define HEAD_SIZE	(68 * KiB)

static bool is_whole_disk(const struct slot *slot)
{
	return slot->img->layout == WHOLE_DISK;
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

	if (is_whole_disk(slot))
		return !partitions_mismatch(slot->img, true);
	for (enum role role = DATA_PARTITION; role < SIGNATURE_PARTITION; role++) {
		const char *disk = slot->disk[role];
		uuid_t uuid;

		partition_id(uuid, slot->v->root, role);
		labelled &= !disk || partition_has_uuid(disk, slot->partition[role], uuid);
	}
	return labelled;
}

void slot_open(struct slot *slot, struct image *img, const struct disk_params *table)
{
	struct volume *v = &img->volume;
	struct device *data = &v->data, *hash = &v->hash;
	bool apart = img->layout == SPLIT;
	u64 end = fec_end(v);
	u8 superblock[SUPERBLOCK_SIZE];
	unsigned int sector_size;
	size_t number;

	*slot = (struct slot){ img, v, *table, .whole.path = data->path };
	if (img->layout == APPENDED && hash->path != data->path &&
	    !same_file(data->path, hash->path))
		die_usage(EXIT_PARAMS,
			  "this image keeps its tree after its data, so name one device");
	claim(&slot->whole, &v->params);
	if (!ioctl(slot->whole.fd, BLKSSZGET, &sector_size))
		slot->table.sector_size = sector_size;
	if (table->sector_size && table->sector_size != slot->table.sector_size)
		die_usage(EXIT_PARAMS, "leave out --sector-size, since %s has sectors of %u bytes",
			  data->path, sector_size);
	if (is_whole_disk(slot) && partition_find(&slot->whole, &number))
		die_usage(EXIT_PARAMS,
			  "this image has partitions, so name one for its data and one for its tree");
	device_require(&slot->whole, apart ? data_end(v) :
		       is_whole_disk(slot) ? disk_size(img) : end, apart ? "data" : "image");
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
	slot->repairing = device_holds(hash, superblock, sizeof(superblock), v->hash_offset);
	slot->labelled = is_labelled(slot);
	if (apart)
		occupant_check(&slot->old[1], slot, hash, data);
	occupant_check(&slot->old[0], slot, &slot->whole, apart ? hash : NULL);
	/* A smaller image may have been copied over this one, and have left its superblock. */
	slot->repairing &= !slot->old[0].superblock;
	slot->labelled &= slot->repairing || !is_whole_disk(slot);
}

static void sync_slot(const struct volume *v)
{
	device_sync(&v->data);
	device_sync(&v->hash);
}

static void clear(const struct device *dev, u64 start, u64 end)
{
	__autofree u8 *zeros = xalloc(end - start);

	if (end > start && !device_holds(dev, zeros, end - start, start))
		device_write(dev, zeros, end - start, start);
}

/* From the last, because a partition table is known for an image's only by its first copy. */
static void wipe(const struct device *dev, const struct occupant *old)
{
	for (size_t i = old->nr_magics; i--;)
		clear(dev, old->magics[i].offset, old->magics[i].offset + old->magics[i].size);
	/* Until they are gone, only the old tree shows that the signatures are not the user's. */
	device_sync(dev);
	if (old->superblock)
		clear(dev, old->superblock, old->superblock + SUPERBLOCK_SIZE);
}

/* A slot that is being repaired stays as bootable as it was. */
static void begin_change(struct slot *slot)
{
	const struct volume *v = slot->v;

	if (slot->changed)
		return;
	slot->changed = true;
	if (!slot->labelled && !is_whole_disk(slot))
		relabel(slot, false);
	if (!slot->repairing) {
		slot->head_size = is_whole_disk(slot) ? 0 : MIN(HEAD_SIZE, data_end(v));
		slot->head = xalloc(HEAD_SIZE);
		device_salvage(&v->data, slot->head, slot->head_size, 0, SECTOR_SIZE, NULL);
		wipe(&slot->whole, &slot->old[0]);
		wipe(&v->hash, &slot->old[1]);
		clear(&v->hash, v->hash_offset, v->hash_offset + head_size(v));
	}
	if (!slot->labelled && is_whole_disk(slot)) {
		clear(&slot->whole, slot->whole.size - GPT_ALIGNMENT, slot->whole.size);
		clear(&slot->whole, 0, GPT_ALIGNMENT);
	}
	sync_slot(v);
}

u64 slot_begin_data(struct slot *slot)
{
	const struct volume *v = slot->v;
	u64 end = slot->img->layout == APPENDED ? fec_end(v) : v->data.part.offset + data_end(v);

	if (!slot->repairing)
		begin_change(slot);
	return MAX(end, slot->old[0].end);
}

/* How many of these bytes of the data are held back. */
static size_t in_head(const struct slot *slot, size_t len, u64 offset)
{
	return offset < slot->head_size ? MIN(len, slot->head_size - offset) : 0;
}

void slot_overlay(const struct slot *slot, u8 *buf, size_t len, u64 offset)
{
	if (in_head(slot, len, offset))
		memcpy(buf, slot->head + offset, in_head(slot, len, offset));
}

void slot_write(struct slot *slot, const struct device *dev, const void *buf, size_t len,
		u64 offset)
{
	size_t held;

	begin_change(slot);
	held = dev == &slot->v->data ? in_head(slot, len, offset) : 0;
	if (held)
		memcpy(slot->head + offset, buf, held);
	device_write(dev, (const u8 *)buf + held, len - held, offset + held);
}

/* Should the run end now, a later one for any image can tell from the tree whose data this is. */
static void write_head(struct slot *slot)
{
	const struct volume *v = slot->v;
	u8 superblock[SUPERBLOCK_SIZE];

	superblock_build(superblock, &v->params);
	memcpy(superblock, UNCHECKED_MAGIC, sizeof(UNCHECKED_MAGIC));
	device_write(&v->hash, superblock, sizeof(superblock), v->hash_offset);
	sync_slot(v);
	device_write(&v->data, slot->head, slot->head_size, 0);
}

/* Give a whole disk what lies around the data and the tree in the image. */
static void write_table(struct slot *slot)
{
	struct volume *v = slot->v;
	struct output out = { .name = slot->whole.path, .fd = slot->whole.fd };

	clear(&slot->whole, v->hash.part.offset + v->hash.part.size, disk_size(slot->img));
	disk_write(slot->img, &slot->table, &out);
	device_sync(&slot->whole);
	/* The kernel refuses if the disk can have no partitions, which does no harm. */
	ioctl(out.fd, BLKRRPART);
}

static bool parity_is_sound(const struct volume *v)
{
	struct parity_survey survey;
	bool sound;

	fec_compare(v, &survey);
	sound = is_zero(survey.differs, howmany(fec_columns(v), NBBY));
	free(survey.differs);
	return sound;
}

void slot_flush(struct slot *slot)
{
	const struct volume *v = slot->v;

	if (!slot->labelled)
		begin_change(slot);
	if (slot->head_size)
		write_head(slot);
	free(slot->head);
	if (slot->img->layout != SPLIT)
		clear(&slot->whole, v->data.part.offset + data_end(v),
		      v->hash.part.offset + v->hash_offset);
	/* The parity follows from the rest, so it is never fetched. */
	if (v->fec.path && !(slot->repairing && parity_is_sound(v)))
		fec_encode(v);
	sync_slot(v);
	posix_fadvise(v->data.fd, 0, 0, POSIX_FADV_DONTNEED);
	posix_fadvise(v->hash.fd, 0, 0, POSIX_FADV_DONTNEED);
}

void slot_commit(struct slot *slot)
{
	const struct volume *v = slot->v;
	__autofree u8 *head = xalloc(head_size(v));

	superblock_build(head, &v->params);
	if (!device_holds(&v->hash, head, head_size(v), v->hash_offset))
		slot_write(slot, &v->hash, head, head_size(v), v->hash_offset);
	sync_slot(v);
	if (!is_whole_disk(slot))
		relabel(slot, true);
	else if (!slot->labelled)
		write_table(slot);
}
