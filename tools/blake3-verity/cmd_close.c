// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* close: remove a mapping.  Its loop devices detach themselves. */
#include <errno.h>

#include "verity.h"

static void cancel_removal(const struct verity *v)
{
	struct dm_task *task = mapper_task(v->name, DM_DEVICE_TARGET_MSG);

	if (!dm_task_set_sector(task, 0) ||
	    !dm_task_set_message(task, "@cancel_deferred_remove") || !dm_task_run(task))
		die(EXIT_PARAMS, 0, "cannot cancel the removal of %s", v->name);
	dm_task_destroy(task);
}

void cmd_close(struct verity *v)
{
	struct dm_task *task;
	struct mapping map;
	int err;

	mapping_read(&map, v->name);
	if (!map.info.exists)
		die(EXIT_DEVICE, 0, "Device %s is not active.", v->name);
	if (!map.words)
		die(EXIT_PARAMS, 0, "%s is not a verity device", v->name);
	if (v->cancel_deferred) {
		cancel_removal(v);
		return;
	}

	/* Retries are for udev, which may have it open for a moment. */
	task = mapper_task(v->name, DM_DEVICE_REMOVE);
	if (v->deferred)
		dm_task_deferred_remove(task);
	else
		dm_task_retry_remove(task);
	err = mapper_change(task);
	if (err == -EBUSY)
		die(EXIT_BUSY, 0, "Device %s is still in use: unmount it, or give --deferred.",
		    v->name);
	if (err)
		die(EXIT_PARAMS, err, "cannot close %s", v->name);
	if (v->deferred && map.info.open_count)
		printf("Device %s is still active and scheduled for deferred removal.\n", v->name);
}
