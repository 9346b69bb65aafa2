// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Mapping a volume. */
#include <keyutils.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "map.h"

#define LOOP_TRIES	100

/* The kernel takes any root hash, and finds a wrong one only when the volume is read. */
void require_root(const struct volume *v, unsigned int flags)
{
	const char *path = level_extent(v, v->tree.levels - 1).dev->path;

	if (root_matches(v, flags & 1 << IGNORE_ZERO_BLOCKS))
		return;
	if (!(flags & 1 << IGNORE_CORRUPTION))
		die(EXIT_PARAMS, 0,
		    "Verification of root hash failed: it does not match %s. Check the root hash, or run 'blake3-verity verify' to look for damage.",
		    path);
	complain(0, "warning: the root hash does not match %s, so no block is verified", path);
}

/* The thread's keyring ends with this program; the kernel has checked it by then. */
static void add_signature(const struct signature *signature)
{
	if (add_key("user", SIGNATURE_NAME, signature->der, signature->size,
		    KEY_SPEC_THREAD_KEYRING) < 0)
		die(EXIT_PARAMS, errno, "cannot pass the signature to the kernel's keyring");
}

/* Return the number of a block device for @dev.  A loop device goes with its last user. */
static dev_t device_attach(const struct device *dev)
{
	struct loop_config config = {
		.fd = dev->fd,
		.info.lo_offset = dev->part.offset,
		.info.lo_sizelimit = dev->part.size,
		.info.lo_flags = LO_FLAGS_READ_ONLY | LO_FLAGS_AUTOCLEAR,
	};
	int control;

	if (S_ISBLK(dev->st.st_mode) && !dev->part.size)
		return dev->st.st_rdev;

	control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
	if (control < 0)
		die(EXIT_DEVICE, errno, "%s needs a loop device (try 'modprobe loop', as root)",
		    dev->path);
	strncpy((char *)config.info.lo_file_name, dev->path, LO_NAME_SIZE - 1);

	/* Another process may take the free device first. */
	for (int i = 0; i < LOOP_TRIES; i++) {
		int loop, number = ioctl(control, LOOP_CTL_GET_FREE);
		char path[32];
		struct stat st;

		if (number < 0)
			break;
		snprintf(path, sizeof(path), "/dev/loop%d", number);
		loop = open(path, O_RDONLY | O_CLOEXEC);
		if (loop >= 0 && !ioctl(loop, LOOP_CONFIGURE, &config) && !fstat(loop, &st)) {
			close(control);
			return st.st_rdev;
		}
		if (loop < 0 || errno != EBUSY)
			break;
		close(loop);
	}
	die(EXIT_DEVICE, errno, "cannot attach %s to a loop device", dev->path);
}

static char *attach(const struct device *dev)
{
	dev_t number = device_attach(dev);

	return xasprintf("%u:%u", major(number), minor(number));
}

static _Noreturn void explain_refusal(const struct map_params *how, const char *target, int err)
{
	if (how->from_manifest && how->signature)
		complain(0, "the manifest has a signature; --unsigned keeps it from the kernel");

	switch (-err) {
	case ENOENT:
		die(EXIT_PARAMS, 0,
		    "the kernel has no blake3 hash: run 'modprobe blake3', or 'blake3ctl status' to see why");
	case EBUSY:
		die(EXIT_BUSY, 0, "cannot open %s: one of its devices is in use", how->name);
	case ENOKEY:
	case EKEYREJECTED:
	case EBADMSG:
		die(EXIT_PARAMS, err,
		    "the kernel wants a --root-hash-signature of this root hash, by a key that it trusts");
	case ENOMEM:
		die(EXIT_MEMORY, err, "cannot open %s", how->name);
	default:
		die(EXIT_PARAMS, 0,
		    "the kernel refused %s: 'dmesg' says why; it may lack the module dm-%s or an option given",
		    how->name, target);
	}
}

/* Step by step: all at once, libdevmapper would not say why the table was refused. */
static void activate(const struct volume *v, const struct map_params *how, const char *target,
		     char *params)
{
	struct dm_task *task = mapper_task(how->name, DM_DEVICE_CREATE);
	struct dm_task *resume = mapper_task(how->name, DM_DEVICE_RESUME);
	__autofree char *uuid = mapping_uuid(v, how->name);
	int err;

	if (!dm_task_set_uuid(task, uuid) || !dm_task_run(task))
		die(dm_task_get_errno(task) == EBUSY ? EXIT_BUSY : EXIT_PARAMS, 0,
		    "cannot create %s", how->name);
	dm_task_destroy(task);

	task = mapper_task(how->name, DM_DEVICE_RELOAD);
	dm_task_set_read_ahead(resume, how->readahead / SECTOR_SIZE ?: DM_READ_AHEAD_AUTO, 0);
	if (dm_task_add_target(task, 0, data_end(v) / SECTOR_SIZE, target, params) &&
	    dm_task_set_ro(task) && dm_task_run(task))
		err = mapper_change(resume);
	else
		err = -(dm_task_get_errno(task) ?: EINVAL);
	dm_task_destroy(task);
	if (err) {
		task = mapper_task(how->name, DM_DEVICE_REMOVE);
		dm_task_retry_remove(task);
		mapper_change(task);
		explain_refusal(how, target, err);
	}
	free(params);
}

void volume_activate(const struct volume *v, const struct map_params *how)
{
	char *data, *hash, *fec = NULL;
	struct mapping map;
	const char *target;

	if (strchr(how->name, '/'))
		die_usage(EXIT_PARAMS, "the name '%s' must not contain a slash", how->name);
	require_root(v, how->flags);
	mapping_read(&map, how->name);
	if (map.info.exists)
		die(EXIT_BUSY, 0, "Device %s already exists.", how->name);
	if (!how->shared)
		device_require_unused(&v->data);
	target = how->target ?: target_for_open(!v->params.hash_type, v->fec.path);
	if (how->signature)
		add_signature(how->signature);

	data = attach(&v->data);
	hash = device_same(&v->hash, &v->data) ? data : attach(&v->hash);
	if (v->fec.path)
		fec = device_same(&v->fec, &v->hash) ? hash :
		      device_same(&v->fec, &v->data) ? data : attach(&v->fec);

	activate(v, how, target, table_params(v, how, data, hash, fec));

	/* udev has read from it by now. */
	mapping_read(&map, how->name);
	if (map.corrupt)
		complain(0, "Verity device detected corruption after activation.");
}
