// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Block devices and image files. */
#include "volume.h"

/* @err is the result of opening @dev->fd. */
static void examine(struct device *dev, int err)
{
	if (err == -EBUSY)
		die(EXIT_BUSY, err, "cannot open %s until it is unmounted or closed", dev->path);
	if (err || fstat(dev->fd, &dev->st))
		die(EXIT_DEVICE, err ?: errno, "cannot open %s", dev->path);
	if (file_size(dev->fd, &dev->size))
		die(EXIT_DEVICE, 0, "%s is neither a block device nor a regular file", dev->path);
	if (dev->part.size) {
		device_require(dev, dev->part.offset + dev->part.size, "manifest's partitions");
		dev->size = dev->part.size;
	}
}

void device_open(struct device *dev, int flags)
{
	/* Without O_NONBLOCK, a FIFO would hang here rather than be refused. */
	dev->fd = open(dev->path, flags | O_CLOEXEC | O_NONBLOCK);
	examine(dev, dev->fd < 0 ? -errno : 0);
	if (flags & O_RDWR)
		refuse_input(dev->path, &dev->st);
}

/* Open @dev for writing through @dev->out.  @dev->fd reads what it held before. */
void device_create(struct device *dev)
{
	int err;

	dev->out = xalloc(sizeof(*dev->out));
	err = output_open(dev->out, dev->path, OUTPUT_AREA, 0600);
	dev->fd = dev->out->fd;
	examine(dev, err);
}

/* One partition of an open device, or all of it if @part is empty. */
struct device device_part(const struct device *whole, struct partition part)
{
	struct device dev = *whole;

	dev.part = part;
	dev.size = part.size ?: whole->size;
	return dev;
}

void device_sync(const struct device *dev)
{
	output_sync(&(struct output){ .name = dev->path, .fd = dev->fd });
}

bool device_same(const struct device *a, const struct device *b)
{
	return a->part.offset == b->part.offset && same_inode(&a->st, &b->st);
}

bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && same_inode(&first, &second);
}

void device_require(const struct device *dev, u64 size, const char *what)
{
	if (dev->size < size)
		die(EXIT_PARAMS, 0, "%s is too small for the %s: it has %ju bytes and needs %ju",
		    dev->path, what, (uintmax_t)dev->size, (uintmax_t)size);
}

void device_require_unused(const struct device *dev)
{
	struct device exclusive = { .path = dev->path };

	if (!S_ISBLK(dev->st.st_mode))
		return;
	device_open(&exclusive, O_RDONLY | O_EXCL);
	close(exclusive.fd);
}

void device_read(const struct device *dev, void *buf, size_t len, u64 offset)
{
	ssize_t got;

	offset += dev->part.offset;
	if (dev->out) {
		output_pread(dev->out, buf, len, offset);
		return;
	}
	got = pread_full(dev->fd, buf, len, offset);
	if (got < 0)
		die(EXIT_PARAMS, got, "cannot read %s at byte %ju", dev->path, (uintmax_t)offset);
	if ((size_t)got < len)
		die(EXIT_PARAMS, 0, "%s shrank while it was being read", dev->path);
}

/*
 * The page cache fails a whole page, or more, for one bad sector, and reads a page before it
 * writes a part of it.  So go around it, unless the device cannot do that.
 */
static bool transfer_directly(const struct device *dev, void *buf, size_t len, u64 offset,
			      bool write)
{
	__autofree void *aligned = allocated(valloc(len));
	int fd = open(dev->path, (write ? O_WRONLY : O_RDONLY) | O_DIRECT | O_CLOEXEC);
	ssize_t done = -EINVAL;

	offset += dev->part.offset;
	if (fd >= 0 && is_open_on(fd, &dev->st))
		done = write ? pwrite_full(fd, memcpy(aligned, buf, len), len, offset) :
			       pread_full(fd, aligned, len, offset);
	if (done == -EINVAL && !write)
		done = pread_full(dev->fd, aligned, len, offset);
	if (!write && done > 0)
		memcpy(buf, aligned, done);
	if (fd >= 0)
		close(fd);
	return done == (write ? 0 : (ssize_t)len);
}

/* Read in pieces of @unit bytes, with zeros for those that fail.  @lost may be NULL. */
bool device_salvage(const struct device *dev, void *buf, size_t len, u64 offset, size_t unit,
		    bool *lost)
{
	ssize_t got = pread_full(dev->fd, buf, len, dev->part.offset + offset);
	bool whole = true;

	if (got >= 0 && (size_t)got < len)
		die(EXIT_PARAMS, 0, "%s shrank while it was being read", dev->path);
	for (size_t at = 0; at < len; at += unit) {
		size_t n = MIN(unit, len - at);
		bool failed = got < 0 &&
			      !transfer_directly(dev, (u8 *)buf + at, n, offset + at, false);

		if (failed)
			memset((u8 *)buf + at, 0, n);
		if (lost)
			lost[at / unit] = failed;
		whole &= !failed;
	}
	return whole;
}

bool device_holds(const struct device *dev, const void *bytes, size_t len, u64 offset)
{
	__autofree u8 *found = xalloc(len);

	return device_salvage(dev, found, len, offset, len, NULL) && !memcmp(found, bytes, len);
}

void device_write(const struct device *dev, const void *buf, size_t len, u64 offset)
{
	u64 at = dev->part.offset + offset;
	int err;

	if (dev->out) {
		output_pwrite(dev->out, buf, len, at);
		return;
	}
	err = pwrite_full(dev->fd, buf, len, at);
	if (err && !transfer_directly(dev, (void *)buf, len, offset, true))
		die(EXIT_PARAMS, err, "cannot write to %s at byte %ju", dev->path, (uintmax_t)at);
}
