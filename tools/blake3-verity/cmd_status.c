// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* status: describe a mapped device, in veritysetup's words. */
#include <libdevmapper.h>
#include <stdlib.h>
#include <string.h>

#include "verity.h"

/* The fixed words of a verity table. */
enum { TYPE, DATA, HASH, DATA_SIZE, HASH_SIZE, BLOCKS, HASH_START, ALGORITHM, ROOT, SALT, FIXED };

struct table {
	char *word[64];
	int words;
};

/* Return the place of an optional word, or 0. */
static int find(const struct table *t, const char *word)
{
	for (int i = FIXED; i < t->words; i++)
		if (!strcmp(t->word[i], word))
			return i;
	return 0;
}

static const char *value(const struct table *t, const char *key)
{
	int at = find(t, key);

	return at && at + 1 < t->words ? t->word[at + 1] : "";
}

static unsigned long long to_sectors(const struct table *t, const char *blocks)
{
	return strtoull(blocks, NULL, 10) * strtoull(t->word[HASH_SIZE], NULL, 10) / SECTOR_SIZE;
}

static void print_device(const char *device_label, const char *loop_label, const char *number)
{
	char name[PATH_MAX], *path = xasprintf("/sys/dev/block/%s/loop/backing_file", number);
	unsigned int major, minor;
	ssize_t len;

	if (sscanf(number, "%u:%u", &major, &minor) == 2 &&
	    dm_device_get_name(major, minor, 0, name, sizeof(name)))
		printf("  %-12s %s/%s\n", device_label, dm_is_dm_major(major) ? dm_dir() : "/dev",
		       name);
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

static void print_flags(const struct table *t)
{
	bool any = false;

	for (int i = 0; i < NR_FLAGS; i++) {
		if (!find(t, flag_names[i]))
			continue;
		printf("%s%s ", any ? "" : "  flags:       ", flag_names[i]);
		any = true;
	}
	if (any)
		putchar('\n');
}

/* A mapping does not record why it has the stock target, so we ask what open would do now. */
static void print_target(const struct table *t, bool batching)
{
	bool format_0 = !strcmp(t->word[TYPE], "0"), parity = find(t, "use_fec_from_device");

	if (batching)
		printf("  target:      %s\n", BATCHING_TARGET);
	else if (!strcmp(t->word[ALGORITHM], "blake3"))
		printf("  target:      %s (%s)\n", STOCK_TARGET,
		       why_stock(format_0, parity) ?:
		       "the faster " BATCHING_TARGET " is available");
}

void cmd_status(struct verity *v)
{
	struct dm_info info;
	struct table t;
	struct mapping map;
	char *status = mapper_query(v, DM_DEVICE_STATUS, &info, &map);
	char *table = status ? mapper_query(v, DM_DEVICE_TABLE, &info, &map) : NULL;

	if (!strchr(v->name, '/'))
		printf("%s/", dm_dir());
	if (!info.exists) {
		printf("%s is inactive.\n", v->name);
		exit(finish(EXIT_DEVICE));
	}
	printf("%s is active%s.\n", v->name, info.open_count ? " and is in use" : "");
	t.words = table ? dm_split_words(table, countof(t.word), 0, t.word) : 0;
	if (t.words < FIXED)
		die(EXIT_PARAMS, 0, "%s is not a verity device", v->name);

	printf("  type:        VERITY\n");
	print_target(&t, map.batching);
	printf("  status:      %s%s\n", *status == 'V' ? "verified" : "corrupted",
	       find(&t, "root_hash_sig_key_desc") ? " (with signature)" : "");
	printf("  hash type:   %s\n", t.word[TYPE]);
	printf("  data block:  %s\n", t.word[DATA_SIZE]);
	printf("  hash block:  %s\n", t.word[HASH_SIZE]);
	printf("  hash name:   %s\n", t.word[ALGORITHM]);
	printf("  salt:        %s\n", t.word[SALT]);
	print_device("data device:", "data loop:", t.word[DATA]);
	printf("  size:        %" PRIu64 " sectors\n", map.sectors);
	printf("  mode:        %s\n", info.read_only ? "readonly" : "read/write");
	print_device("hash device:", "hash loop:", t.word[HASH]);
	printf("  hash offset: %llu sectors\n", to_sectors(&t, t.word[HASH_START]));
	if (find(&t, "use_fec_from_device")) {
		print_device("FEC device:", "FEC loop:", value(&t, "use_fec_from_device"));
		printf("  FEC offset:  %llu sectors\n", to_sectors(&t, value(&t, "fec_start")));
		printf("  FEC roots:   %s\n", value(&t, "fec_roots"));
	}
	printf("  root hash:   %s\n", t.word[ROOT]);
	print_flags(&t);
	free(status);
	free(table);
}
