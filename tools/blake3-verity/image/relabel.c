// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Changing the UUIDs of partitions on a disk that is in use.
 *
 * libfdisk writes a table's entries and its header one after the other, and between the
 * two the disk has no partitions at all.  So it works on a copy in memory.  The backup
 * then goes to the disk first, and the table itself follows in a single write.
 */
#include <blkid/blkid.h>
#include <errno.h>
#include <fcntl.h>
#include <libfdisk/libfdisk.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "install.h"

/* Either copy of a table lies within this distance of the space that it describes, or of 0. */
#define TABLE_REACH	(32 * MiB)

static struct fdisk_context *read_label(const char *path, int fd, unsigned long sector_size)
{
	struct fdisk_context *label = gpt_context();

	/* A disk may be larger than its table says.  Leave the backup where it is. */
	fdisk_gpt_disable_relocation(fdisk_get_label(label, "gpt"), 1);
	if (sector_size)
		fdisk_save_user_sector_size(label, sector_size, sector_size);
	if (fdisk_assign_device_by_fd(label, fd, path, !sector_size) || !fdisk_is_label(label, GPT))
		die(EXIT_PARAMS, 0,
		    "%s has no GPT, so this image could not be found on it: build the image without --gpt",
		    path);
	return label;
}

/* If @dev is a partition, return its disk and set its @number. */
char *partition_find(const struct device *dev, size_t *number)
{
	dev_t own = dev->st.st_rdev, whole;
	char *path = xasprintf("/sys/dev/block/%u:%u/partition", major(own), minor(own)), text[32];
	ssize_t len = read_small_file(path, text, sizeof(text));
	char *disk = NULL;

	free(path);
	if (!S_ISBLK(dev->st.st_mode))
		return NULL;
	if (access("/sys/dev/block", F_OK))
		die(EXIT_DEVICE, errno, "cannot tell whether %s is a partition: mount /sys",
		    dev->path);
	if (len <= 0)
		return NULL;
	*number = atol(text);
	if (!blkid_devno_to_wholedisk(own, NULL, 0, &whole))
		disk = blkid_devno_to_devname(whole);
	if (!disk)
		die(EXIT_DEVICE, 0, "cannot find the disk of %s in /dev", dev->path);
	return disk;
}

/* Copy the sectors from the first that differs to the last that does, in one write. */
static void copy_changes(const struct device *from, const struct device *to, struct partition area,
			 size_t sector)
{
	u8 *new = xalloc(area.size), *old = xalloc(area.size);
	size_t start = 0, end = area.size;

	device_read(from, new, area.size, area.offset);
	device_read(to, old, area.size, area.offset);
	while (start < end && !memcmp(new + start, old + start, sector))
		start += sector;
	while (start < end && !memcmp(new + end - sector, old + end - sector, sector))
		end -= sector;
	device_write(to, new + start, end - start, area.offset + start);
	device_sync(to);
	free(old);
	free(new);
}

static int set_uuid(struct fdisk_context *label, size_t number, const uuid_t uuid)
{
	struct fdisk_partition *change = fdisk_new_partition();
	char text[UUID_STR_LEN];
	int err;

	uuid_unparse_lower(uuid, text);
	err = fdisk_partition_set_uuid(change, text) ?:
	      fdisk_set_partition(label, number - 1, change);
	fdisk_unref_partition(change);
	return err;
}

bool partition_has_uuid(const char *path, size_t number, const uuid_t uuid)
{
	struct device disk = { .path = path };
	struct fdisk_partition *entry = NULL;
	struct fdisk_context *label;
	uuid_t found = {};

	device_open(&disk, O_RDONLY);
	label = read_label(path, disk.fd, 0);
	if (!fdisk_get_partition(label, number - 1, &entry))
		uuid_parse(fdisk_partition_get_uuid(entry) ?: "", found);
	fdisk_unref_partition(entry);
	fdisk_unref_context(label);
	close(disk.fd);
	return !uuid_compare(found, uuid);
}

/* This also mends a table that has only one sound copy. */
void partitions_relabel(const char *path, const size_t *numbers, uuid_t *uuids, size_t count)
{
	struct device disk = { .path = path }, copy = disk;
	struct partition front = {}, back;
	struct fdisk_context *label;
	size_t sector_size;
	int err = 0;

	device_open(&disk, O_RDWR);
	/* udev and other partitioning tools wait for this lock. */
	flock(disk.fd, LOCK_EX);
	label = read_label(path, disk.fd, 0);
	sector_size = fdisk_get_sector_size(label);
	front.size = MIN(fdisk_get_first_lba(label) * sector_size, TABLE_REACH);
	back.offset = (fdisk_get_last_lba(label) + 1) * sector_size;
	back.size = MIN(disk.size - back.offset, MiB);
	fdisk_unref_context(label);

	copy.fd = memfd_create("partition table", MFD_CLOEXEC);
	if (copy.fd < 0 || ftruncate(copy.fd, disk.size))
		die(EXIT_MEMORY, errno, "cannot copy the partition table of %s", path);
	copy_changes(&disk, &copy, front, sector_size);
	copy_changes(&disk, &copy, back, sector_size);
	label = read_label(path, copy.fd, sector_size);
	for (size_t i = 0; i < count; i++)
		err = err ?: set_uuid(label, numbers[i], uuids[i]);
	err = err ?: fdisk_write_disklabel(label);
	if (err)
		die(EXIT_PARAMS, err, "cannot change the partition table of %s", path);
	fdisk_unref_context(label);

	/* The first sector is the MBR, which is not ours to change. */
	front = (struct partition){ sector_size, front.size - sector_size };
	copy_changes(&copy, &disk, back, sector_size);
	copy_changes(&copy, &disk, front, sector_size);
	close(copy.fd);
	close(disk.fd);
}
