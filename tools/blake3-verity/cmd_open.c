// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* open: map a volume. */
#include <errno.h>
#include <keyutils.h>
#include <libdevmapper.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "verity.h"

#define SIGNATURE_KEY	"blake3-verity:signature"

/* The thread's keyring ends with this program; the kernel has checked it by then. */
static void add_signature(const struct signature *signature)
{
	if (add_key("user", SIGNATURE_KEY, signature->der, signature->size,
		    KEY_SPEC_THREAD_KEYRING) < 0)
		die(EXIT_PARAMS, errno, "cannot pass the signature to the kernel's keyring");
}

static const char *choose_target(const struct verity *v)
{
	const char *reason = why_stock(!v->params.hash_type, v->fec.path);

	if (!reason)
		return BATCHING_TARGET;
	if (stock_is_unsafe(!v->params.hash_type))
		die(EXIT_PARAMS, 0,
		    "%s, and with high memory the target verity can accept changed blocks of format 0: install the current module, or use --format=1",
		    reason);
	complain(0, "using the slower target " STOCK_TARGET ", because %s", reason);
	return STOCK_TARGET;
}

static char *attach(const struct device *dev)
{
	dev_t number = device_attach(dev);

	return xasprintf("%u:%u", major(number), minor(number));
}

static _Noreturn void explain_refusal(const struct verity *v, int err)
{
	if (v->manifest && v->signature.size && !v->without_signature)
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
		    v->name, v->target);
	}
}

/* Step by step: all at once, libdevmapper would not say why the table was refused. */
static void activate(const struct verity *v, char *params)
{
	struct dm_task *task = mapper_task(v, DM_DEVICE_CREATE);
	char *uuid = target_uuid(v, v->name);
	int err;

	if (!dm_task_set_uuid(task, uuid) || !dm_task_run(task))
		die(dm_task_get_errno(task) == EBUSY ? EXIT_BUSY : EXIT_PARAMS, 0,
		    "cannot create %s", v->name);
	dm_task_destroy(task);

	task = mapper_task(v, DM_DEVICE_RELOAD);
	if (dm_task_add_target(task, 0, data_end(v) / SECTOR_SIZE, v->target, params) &&
	    dm_task_set_ro(task) && dm_task_run(task))
		err = mapper_change(mapper_task(v, DM_DEVICE_RESUME));
	else
		err = -(dm_task_get_errno(task) ?: EINVAL);
	dm_task_destroy(task);
	if (err) {
		task = mapper_task(v, DM_DEVICE_REMOVE);
		dm_task_retry_remove(task);
		mapper_change(task);
		explain_refusal(v, err);
	}
	free(uuid);
	free(params);
}

void cmd_open(struct verity *v)
{
	char *data, *hash, *fec = NULL, *status;
	struct dm_info info;
	struct mapping map;
	bool signed_table;

	if (strchr(v->name, '/'))
		die_usage(EXIT_PARAMS, "the name '%s' must not contain a slash", v->name);
	volume_load(v);
	signed_table = v->signature.size && !v->without_signature;
	check_root(v);
	free(mapper_query(v, DM_DEVICE_STATUS, &info, &map));
	if (info.exists)
		die(EXIT_BUSY, 0, "Device %s already exists.", v->name);
	if (!v->shared)
		device_require_unused(&v->data);
	v->target = v->target ?: choose_target(v);
	if (signed_table)
		add_signature(&v->signature);

	data = attach(&v->data);
	hash = device_same(&v->hash, &v->data) ? data : attach(&v->hash);
	if (v->fec.path)
		fec = device_same(&v->fec, &v->hash) ? hash :
		      device_same(&v->fec, &v->data) ? data : attach(&v->fec);

	activate(v, target_params(v, data, hash, fec, signed_table ? SIGNATURE_KEY : NULL));

	/* udev has read from it by now. */
	status = mapper_query(v, DM_DEVICE_STATUS, &info, &map);
	if (status && *status == 'C')
		complain(0, "Verity device detected corruption after activation.");
	free(status);
}
