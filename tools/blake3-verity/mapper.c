// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Requests to the device-mapper. */
#include <errno.h>
#include <libdevmapper.h>
#include <stdarg.h>
#include <string.h>
#include <syslog.h>

#include "verity.h"

static bool debug, expect_errors;

static __printf(5, 6) void log_message(int level, const char *file, int line, int err,
				       const char *fmt, ...)
{
	char text[1024];
	va_list args;

	if ((LOG_PRI(level) > LOG_ERR || expect_errors) && !debug)
		return;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	complain(0, "%s", text);
}

struct dm_task *mapper_task(const struct verity *v, int type)
{
	struct dm_task *task;

	debug = v->debug;
	dm_log_with_errno_init(log_message);
	task = dm_task_create(type);
	if (!task)
		die(EXIT_PARAMS, 0, "no device-mapper: run as root, with dm_mod loaded");
	if (!*v->name || !dm_task_set_name(task, v->name))
		die(strchr(v->name, '/') ? EXIT_DEVICE : EXIT_PARAMS, 0,
		    "'%s' is not the name of a mapped device", v->name);
	return task;
}

/* This makes the kernel load our target's module.  Return -1 if it cannot. */
int batching_minor_version(void)
{
	const struct verity target = { .name = BATCHING_TARGET, .debug = debug };
	struct dm_task *task = mapper_task(&target, DM_DEVICE_GET_TARGET_VERSION);
	int minor;

	expect_errors = true;
	minor = dm_task_run(task) ? (int)dm_task_get_versions(task)->version[1] : -1;
	expect_errors = false;
	dm_task_destroy(task);
	return minor;
}

/* Run and free a task that adds or removes a device, and wait for udev. */
int mapper_change(struct dm_task *task)
{
	u32 cookie = 0;
	int err = 0;

	if (!dm_task_set_cookie(task, &cookie, 0) || !dm_task_run(task))
		err = -(dm_task_get_errno(task) ?: EIO);
	dm_udev_wait(cookie);
	dm_task_destroy(task);
	return err;
}

/* Return the table or status of a verity device; NULL for any other, or none. */
char *mapper_query(const struct verity *v, int type, struct dm_info *info, struct mapping *map)
{
	struct dm_task *task = mapper_task(v, type);
	char *target = NULL, *params = NULL;
	u64 start;

	if (!dm_task_run(task) || !dm_task_get_info(task, info))
		die(EXIT_PARAMS, 0, "cannot ask the device-mapper about %s", v->name);
	if (info->exists)
		dm_get_next_target(task, NULL, &start, &map->sectors, &target, &params);
	target = target ?: "";
	map->batching = !strcmp(target, BATCHING_TARGET);
	params = map->batching || !strcmp(target, STOCK_TARGET) ? xasprintf("%s", params) : NULL;
	dm_task_destroy(task);
	return params;
}
