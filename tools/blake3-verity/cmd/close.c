// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* close: remove a mapping.  Its loop devices detach themselves. */
#include "cmd.h"

void cmd_close(const struct options *opt)
{
	const char *name = opt->given[ARG_NAME];
	struct dm_task *task;
	struct mapping map;
	int err;

	mapping_read(&map, name);
	if (!map.info.exists)
		die(EXIT_DEVICE, 0, "Device %s is not active.", name);
	if (!map.words)
		die(EXIT_PARAMS, 0, "%s is not a verity device", name);
	if (opt->given[OPT_CANCEL]) {
		if (!mapping_message(name, "@cancel_deferred_remove"))
			die(EXIT_PARAMS, 0, "cannot cancel the removal of %s", name);
		return;
	}

	/* Retries are for udev, which may have it open for a moment. */
	task = mapper_task(name, DM_DEVICE_REMOVE);
	if (opt->given[OPT_DEFERRED])
		dm_task_deferred_remove(task);
	else
		dm_task_retry_remove(task);
	err = mapper_change(task);
	if (err == -EBUSY)
		die(EXIT_BUSY, 0, "Device %s is still in use: unmount it, or give --deferred.",
		    name);
	if (err)
		die(EXIT_PARAMS, err, "cannot close %s", name);
	if (opt->given[OPT_DEFERRED] && map.info.open_count)
		printf("Device %s is still active and scheduled for deferred removal.\n", name);
}
