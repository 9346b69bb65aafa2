// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Requests to the device-mapper. */
#include <blkid/blkid.h>
#include <stdarg.h>
#include <sys/sysmacros.h>
#include <syslog.h>

#include "map.h"

bool mapper_debug;
static bool expect_errors;

static __printf(5, 6) void log_message(int level, const char *file, int line, int err,
				       const char *fmt, ...)
{
	char text[1024];
	va_list args;

	if ((LOG_PRI(level) > LOG_ERR || expect_errors) && !mapper_debug)
		return;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	complain(0, "%s", text);
}

struct dm_task *mapper_task(const char *name, int type)
{
	struct dm_task *task;

	dm_log_with_errno_init(log_message);
	task = dm_task_create(type);
	if (!task)
		die(EXIT_PARAMS, 0, "no device-mapper: run as root, with dm_mod loaded");
	if (name && (!*name || !dm_task_set_name(task, name)))
		die(strchr(name, '/') ? EXIT_DEVICE : EXIT_PARAMS, 0,
		    "'%s' is not the name of a mapped device", name);
	return task;
}

/* This makes the kernel load our target's module.  Return -1 if it cannot. */
int batching_minor_version(void)
{
	struct dm_task *task = mapper_task(BATCHING_TARGET, DM_DEVICE_GET_TARGET_VERSION);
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

/* Return the table or the status of a verity device; NULL for any other, or none. */
static char *query(struct mapping *map, const char *name, int type)
{
	struct dm_task *task = mapper_task(name, type);
	char *target = NULL, *text = NULL;
	u64 start;

	if (!dm_task_run(task) || !dm_task_get_info(task, &map->info))
		die(EXIT_PARAMS, 0, "cannot ask the device-mapper about %s", name);
	if (map->info.exists)
		dm_get_next_target(task, NULL, &start, &map->sectors, &target, &text);
	target = target ?: "";
	map->batching = !strcmp(target, BATCHING_TARGET);
	text = map->batching || !strcmp(target, STOCK_TARGET) ? xasprintf("%s", text) : NULL;
	dm_task_destroy(task);
	return text;
}

void mapping_read(struct mapping *map, const char *name)
{
	char *status;

	*map = (struct mapping){};
	status = query(map, name, DM_DEVICE_STATUS);
	map->corrupt = status && *status != 'V';
	if (!status || sscanf(status, "%*s %" SCNd64, &map->corrected) != 1)
		map->corrected = -1;
	if (status)
		mapping_split(map, query(map, name, DM_DEVICE_TABLE) ?: "");
	map->dev = makedev(map->info.major, map->info.minor);
	free(status);
}

/* The names of all mapped devices. */
struct words mapping_names(void)
{
	struct dm_task *task = mapper_task(NULL, DM_DEVICE_LIST);
	struct dm_names *entry = dm_task_run(task) ? dm_task_get_names(task) : NULL;
	struct words names = {};

	if (!entry)
		die(EXIT_PARAMS, 0, "cannot ask the device-mapper for its devices");
	for (u32 next = entry->dev ? 1 : 0; next; entry = (void *)entry + next) {
		words_add(&names, xasprintf("%s", entry->name));
		next = entry->next;
	}
	dm_task_destroy(task);
	return names;
}

/* Return the answer, which may be "", or NULL if the message was refused. */
char *mapping_message(const char *name, const char *message)
{
	struct dm_task *task = mapper_task(name, DM_DEVICE_TARGET_MSG);
	char *answer = NULL;

	expect_errors = true;
	if (dm_task_set_sector(task, 0) && dm_task_set_message(task, message) && dm_task_run(task))
		answer = xasprintf("%s", dm_task_get_message_response(task) ?: "");
	expect_errors = false;
	dm_task_destroy(task);
	return answer;
}

void mapping_split(struct mapping *map, const char *params)
{
	map->params = xasprintf("%s", params);
	map->words = dm_split_words(xasprintf("%s", params), countof(map->word) - 1, 0, map->word);
	if (map->words < TABLE_FIXED)
		map->words = 0;
}

/* Return the word that follows an optional parameter, which may be "", or NULL if it is absent. */
const char *mapping_value(const struct mapping *map, const char *key)
{
	for (int i = TABLE_FIXED; i < map->words; i++)
		if (!strcmp(map->word[i], key))
			return map->word[i + 1] ?: "";
	return NULL;
}

/* A table gives each device as MAJOR:MINOR.  For anything else, these return 0 and "". */
dev_t device_number(const char *number)
{
	unsigned int major, minor;

	return number && sscanf(number, "%u:%u", &major, &minor) == 2 ? makedev(major, minor) : 0;
}

const char *device_path(const char *number)
{
	return blkid_devno_to_devname(device_number(number)) ?: "";
}
