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
	char name[PATH_MAX], *path = xasprintf("/sys/dev/block/%s/loop/backing_file", number);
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
	free(path);
}

static void print_flags(const struct mapping *map)
{
	bool any = false;

	for (int i = 0; i < NR_FLAGS; i++) {
		if (!mapping_value(map, flag_names[i]))
			continue;
		printf("%s%s ", any ? "" : "  flags:       ", flag_names[i]);
		any = true;
	}
	if (any)
		putchar('\n');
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

void cmd_status(const struct options *opt)
{
	const char *name = opt->given[ARG_NAME];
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
