// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Changing the UUIDs of partitions on a disk that is in use. */
#include <blkid/blkid.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "install.h"

/* If @dev is a partition, return its disk and set its @number. */
char *partition_find(const struct device *dev, size_t *number)
{
	dev_t own = dev->st.st_rdev, whole;
	__autofree char *path = xasprintf("/sys/dev/block/%u:%u/partition", major(own), minor(own));
	char text[32], *disk = NULL;
	ssize_t len = read_small_file(path, text, sizeof(text));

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

/* Read a table that can be changed, and that has the partition @number. */
static void read_label(struct gpt *gpt, const struct device *disk, size_t number)
{
	int sector_size = SECTOR_SIZE;

	ioctl(disk->fd, BLKSSZGET, &sector_size);
	if (sector_size > LARGE_SECTOR || !gpt_read(gpt, disk, sector_size) || !gpt->has_mbr)
		die(EXIT_PARAMS, 0,
		    "%s has no GPT, so this image could not be found on it: build the image without --gpt",
		    disk->path);
	if (!gpt_fits(gpt, disk))
		die(EXIT_PARAMS, 0,
		    "the GPT of %s has no room for its backup: run 'sfdisk --relocate gpt-bak-std' on it",
		    disk->path);
	if (number > gpt->nr_entries || is_zero(gpt->entries[number - 1].type, sizeof(uuid_t)))
		die(EXIT_PARAMS, 0,
		    "the GPT of %s has no partition %zu: run 'partx --update' on it",
		    disk->path, number);
}

bool partition_has_uuid(const char *path, size_t number, const uuid_t uuid)
{
	struct device disk = { .path = path };
	struct gpt gpt;
	uuid_t found;

	device_open(&disk, O_RDONLY);
	read_label(&gpt, &disk, number);
	guid_convert(found, gpt.entries[number - 1].guid);
	free(gpt.entries);
	close(disk.fd);
	return !uuid_compare(found, uuid);
}

/* This also repairs a table that has only one sound copy. */
void partitions_relabel(const char *path, const size_t *numbers, uuid_t *uuids, size_t count)
{
	struct device disk = { .path = path };
	struct gpt gpt;

	device_open(&disk, O_RDWR);
	/* udev and other partitioning tools wait for this lock. */
	flock(disk.fd, LOCK_EX);
	read_label(&gpt, &disk, MAX(numbers[0], numbers[count - 1]));
	for (size_t i = 0; i < count; i++)
		guid_convert(gpt.entries[numbers[i] - 1].guid, uuids[i]);
	gpt_store(&gpt, &disk);
	free(gpt.entries);
	close(disk.fd);
}
