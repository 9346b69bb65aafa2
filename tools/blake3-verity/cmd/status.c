// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* status: describe a mapped device, in veritysetup's words. */
#include <sys/sysmacros.h>

#include "cmd.h"

static unsigned long long to_sectors(const struct mapping *map, const char *blocks)
{
	return strtoull(blocks, NULL, 10) * (atoi(map->word[TABLE_HASH_SIZE]) / SECTOR_SIZE);
}

static void print_device(const char *device_label, const char *loop_label, const char *number)
{
	__autofree char *path = xasprintf("/sys/dev/block/%s/loop/backing_file", number);
	char name[PATH_MAX];
	dev_t dev = device_number(number);
	ssize_t len;

	if (dm_device_get_name(major(dev), minor(dev), 0, name, sizeof(name)))
		printf("  %-12s %s/%s\n", device_label,
		       dm_is_dm_major(major(dev)) ? dm_dir() : "/dev", name);
	else
		printf("  %-12s %s\n", device_label, number);

	len = read_small_file(path, name, sizeof(name));
	if (len > 0) {
		name[len - 1] = '\0';
		printf("  %-12s ", loop_label);
		put_printable(name, stdout);
		putchar('\n');
	}
}

static void print_flags(const struct mapping *map)
{
	__autofree char *flags = NULL;

	for (int i = 0; i < NR_FLAGS; i++)
		if (mapping_value(map, flag_names[i]))
			append(&flags, "", "%s ", flag_names[i]);
	if (flags)
		printf("  flags:       %s\n", flags);
}

/* A mapping does not record why it has the stock target, so we ask what open would do now. */
static void print_target(const struct mapping *map)
{
	bool format_0 = !strcmp(map->word[TABLE_FORMAT], "0");
	bool parity = mapping_value(map, FEC_DEVICE_KEY);

	if (map->batching)
		printf("  target:      %s\n", BATCHING_TARGET);
	else if (!strcmp(map->word[TABLE_ALGORITHM], "blake3"))
		printf("  target:      %s (%s)\n", STOCK_TARGET,
		       why_stock(format_0, parity) ?:
		       "the faster " BATCHING_TARGET " is available");
}

/* How many blocks the kernel has met of each kind, or -1 if it does not say. */
struct counters {
	int64_t corrupt, corrected;
};

static struct counters read_counters(const struct mapping *map, const char *name)
{
	struct counters found = { map->corrupt ? -1 : 0, map->corrected };
	__autofree char *answer = map->batching ? mapping_message(name, "counters") : NULL;

	if (!mapping_value(map, FEC_DEVICE_KEY))
		found.corrected = 0;
	if (answer)
		sscanf(answer, "corrupt_blocks=%" SCNd64 " corrected_blocks=%" SCNd64,
		       &found.corrupt, &found.corrected);
	return found;
}

static void add_counter(struct json_object *object, const char *key, int64_t count)
{
	json_object_object_add(object, key, count < 0 ? NULL : json_object_new_int64(count));
}

static struct json_object *describe_mapping(const struct mapping *map, const char *name)
{
	struct json_object *object = json_object_new_object();
	struct counters counters = read_counters(map, name);

	json_add_text(object, "name", name);
	json_add_text(object, "target", map->batching ? BATCHING_TARGET : STOCK_TARGET);
	json_add_text(object, "hash", map->word[TABLE_ALGORITHM]);
	json_add_text(object, "root_hash", map->word[TABLE_ROOT]);
	json_add_text(object, "status", map->corrupt ? "corrupted" : "verified");
	add_counter(object, "corrupt_blocks", counters.corrupt);
	add_counter(object, "corrected_blocks", counters.corrected);
	return object;
}

/* Without a @name, list every verity volume. */
static void print_json(const char *name)
{
	struct words names = name ? (struct words){ &name, 1 } : mapping_names();
	struct json_object *top = json_object_new_object(), *list = json_object_new_array();
	struct mapping map;

	for (size_t i = 0; i < names.count; i++) {
		mapping_read(&map, names.words[i]);
		if (map.words)
			json_object_array_add(list, describe_mapping(&map, names.words[i]));
		else if (name && map.info.exists)
			die(EXIT_PARAMS, 0, "%s is not a verity device", name);
		else if (name)
			die(EXIT_DEVICE, 0, "Device %s is not active.", name);
	}
	json_object_object_add(top, "volumes", list);
	json_print(top);
}

static void print_text(const char *name)
{
	struct counters counters;
	struct mapping map;

	mapping_read(&map, name);
	if (!strchr(name, '/'))
		printf("%s/", dm_dir());
	if (!map.info.exists) {
		printf("%s is inactive.\n", name);
		exit(finish(EXIT_DEVICE));
	}
	printf("%s is active%s.\n", name, map.info.open_count ? " and is in use" : "");
	if (!map.words)
		die(EXIT_PARAMS, 0, "%s is not a verity device", name);

	printf("  type:        VERITY\n");
	print_target(&map);
	printf("  status:      %s%s\n", map.corrupt ? "corrupted" : "verified",
	       mapping_value(&map, SIGNATURE_KEY) ? " (with signature)" : "");
	counters = read_counters(&map, name);
	if (counters.corrected > 0)
		printf("  corrected:   %" PRId64 " block%s\n", counters.corrected,
		       counters.corrected == 1 ? "" : "s");
	printf("  hash type:   %s\n", map.word[TABLE_FORMAT]);
	printf("  data block:  %s\n", map.word[TABLE_DATA_SIZE]);
	printf("  hash block:  %s\n", map.word[TABLE_HASH_SIZE]);
	printf("  hash name:   %s\n", map.word[TABLE_ALGORITHM]);
	printf("  salt:        %s\n", map.word[TABLE_SALT]);
	print_device("data device:", "data loop:", map.word[TABLE_DATA]);
	printf("  size:        %" PRIu64 " sectors\n", map.sectors);
	printf("  mode:        %s\n", map.info.read_only ? "readonly" : "read/write");
	print_device("hash device:", "hash loop:", map.word[TABLE_HASH]);
	printf("  hash offset: %llu sectors\n", to_sectors(&map, map.word[TABLE_HASH_START]));
	if (mapping_value(&map, FEC_DEVICE_KEY)) {
		print_device("FEC device:", "FEC loop:", mapping_value(&map, FEC_DEVICE_KEY));
		printf("  FEC offset:  %llu sectors\n",
		       to_sectors(&map, mapping_value(&map, "fec_start")));
		printf("  FEC roots:   %s\n", mapping_value(&map, "fec_roots"));
	}
	printf("  root hash:   %s\n", map.word[TABLE_ROOT]);
	print_flags(&map);
}

void cmd_status(const struct options *opt)
{
	if (opt->given[OPT_JSON])
		print_json(opt->given[ARG_NAME]);
	else if (opt->given[ARG_NAME])
		print_text(opt->given[ARG_NAME]);
	else
		die_usage(EXIT_PARAMS, "status takes NAME, or --json for every volume");
}
