// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* open: map a volume. */
#include <errno.h>
#include <keyutils.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "verity.h"

/* The thread's keyring ends with this program; the kernel has checked it by then. */
static void add_signature(const struct signature *signature)
{
	if (add_key("user", SIGNATURE_NAME, signature->der, signature->size,
		    KEY_SPEC_THREAD_KEYRING) < 0)
		die(EXIT_PARAMS, errno, "cannot pass the signature to the kernel's keyring");
}

static char *attach(const struct device *dev)
{
	dev_t number = device_attach(dev);

	return xasprintf("%u:%u", major(number), minor(number));
}

static _Noreturn void explain_refusal(const struct verity *v, const char *target, int err)
{
	if (v->manifest && is_signed(v))
		complain(0, "the manifest has a signature; --unsigned keeps it from the kernel");

	switch (-err) {
	case ENOENT:
		die(EXIT_PARAMS, 0,
		    "the kernel has no blake3 hash: run 'modprobe blake3', or 'blake3ctl status' to see why");
	case EBUSY:
		die(EXIT_BUSY, 0, "cannot open %s: one of its devices is in use", v->name);
	case ENOKEY:
	case EKEYREJECTED:
	case EBADMSG:
		die(EXIT_PARAMS, err,
		    "the kernel wants a --root-hash-signature of this root hash, by a key that it trusts");
	case ENOMEM:
		die(EXIT_MEMORY, err, "cannot open %s", v->name);
	default:
		die(EXIT_PARAMS, 0,
		    "the kernel refused %s: 'dmesg' says why; it may lack the module dm-%s or an option given",
		    v->name, target);
	}
}

/* Step by step: all at once, libdevmapper would not say why the table was refused. */
static void activate(const struct verity *v, const char *target, char *params)
{
	struct dm_task *task = mapper_task(v->name, DM_DEVICE_CREATE);
	char *uuid = target_uuid(v, v->name);
	int err;

	if (!dm_task_set_uuid(task, uuid) || !dm_task_run(task))
		die(dm_task_get_errno(task) == EBUSY ? EXIT_BUSY : EXIT_PARAMS, 0,
		    "cannot create %s", v->name);
	dm_task_destroy(task);

	task = mapper_task(v->name, DM_DEVICE_RELOAD);
	if (dm_task_add_target(task, 0, data_end(v) / SECTOR_SIZE, target, params) &&
	    dm_task_set_ro(task) && dm_task_run(task))
		err = mapper_change(mapper_task(v->name, DM_DEVICE_RESUME));
	else
		err = -(dm_task_get_errno(task) ?: EINVAL);
	dm_task_destroy(task);
	if (err) {
		task = mapper_task(v->name, DM_DEVICE_REMOVE);
		dm_task_retry_remove(task);
		mapper_change(task);
		explain_refusal(v, target, err);
	}
	free(uuid);
	free(params);
}

void volume_activate(const struct verity *v)
{
	char *data, *hash, *fec = NULL;
	struct mapping map;
	const char *target;

	if (strchr(v->name, '/'))
		die_usage(EXIT_PARAMS, "the name '%s' must not contain a slash", v->name);
	check_root(v);
	mapping_read(&map, v->name);
	if (map.info.exists)
		die(EXIT_BUSY, 0, "Device %s already exists.", v->name);
	if (!v->shared)
		device_require_unused(&v->data);
	target = v->target ?: target_for_open(!v->params.hash_type, v->fec.path);
	if (is_signed(v))
		add_signature(&v->signature);

	data = attach(&v->data);
	hash = device_same(&v->hash, &v->data) ? data : attach(&v->hash);
	if (v->fec.path)
		fec = device_same(&v->fec, &v->hash) ? hash :
		      device_same(&v->fec, &v->data) ? data : attach(&v->fec);

	activate(v, target, target_params(v, data, hash, fec, is_signed(v)));

	/* udev has read from it by now. */
	mapping_read(&map, v->name);
	if (map.corrupt)
		complain(0, "Verity device detected corruption after activation.");
}

void cmd_open(struct verity *v)
{
	volume_load(v);
	volume_activate(v);
}
