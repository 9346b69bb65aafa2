// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Whether a mapping is the one that open would make of a volume. */
#include <linux/loop.h>
#include <sys/ioctl.h>

#include "map.h"

/* Whether the device of that @number is @dev, or a loop device for it. */
static bool stands_for(const char *number, const struct device *dev)
{
	struct loop_info64 loop;
	bool same;
	int fd;

	if (S_ISBLK(dev->st.st_mode) && !dev->part.size)
		return dev->st.st_rdev == device_number(number);
	fd = open(device_path(number), O_RDONLY | O_CLOEXEC);
	same = !ioctl(fd, LOOP_GET_STATUS64, &loop) && loop.lo_device == dev->st.st_dev &&
	       loop.lo_inode == dev->st.st_ino && loop.lo_offset == dev->part.offset;
	close(fd);
	return same;
}

/* The kernel lists the optional parameters, which follow their count, in an order of its own. */
static bool same_params(const struct mapping *map, const struct mapping *wanted)
{
	bool same = map->words == wanted->words;

	for (int i = 0; same && i < wanted->words; i++) {
		const char *word = wanted->word[i], *value = mapping_value(map, word);

		if (i <= TABLE_FIXED)
			same = !strcmp(map->word[i], word);
		else if (strstr(word, "fec_") || !strcmp(word, SIGNATURE_KEY))
			same = value && !strcmp(value, wanted->word[++i]);
		else
			same = value;
	}
	return same;
}

/* Return NULL if they match, or else the rest of a sentence about @map.  @v is open. */
const char *mapping_mismatch(const struct mapping *map, const struct volume *v,
			     const struct map_params *how)
{
	const char *data = map->word[TABLE_DATA], *hash = map->word[TABLE_HASH];
	const char *fec = v->fec.path ? mapping_value(map, FEC_DEVICE_KEY) : NULL;
	const char *target = map->batching ? BATCHING_TARGET : STOCK_TARGET;
	const struct dm_info *info = &map->info;
	u64 sectors = data_end(v) / SECTOR_SIZE;
	struct mapping wanted = {};

	if (!info->live_table || info->inactive_table || info->suspended || !info->read_only)
		return "is writable, suspended or being changed";
	if (!map->words || info->target_count != 1)
		return "is not a verity volume";
	if (!stands_for(data, &v->data))
		return xasprintf("does not use %s", v->data.path);
	if (!stands_for(hash, &v->hash))
		return xasprintf("does not use %s", v->hash.path);
	if (v->fec.path && !stands_for(fec, &v->fec))
		return xasprintf("does not use %s", v->fec.path);
	/* If the volume names no target, any will do that is safe. */
	if (!how->target && !map->batching && stock_is_unsafe(!v->params.hash_type))
		return "has the target " STOCK_TARGET ", which is not safe for format 0 here";

	mapping_split(&wanted, table_params(v, how, data, hash, fec));
	if (map->sectors == sectors && !strcmp(target, how->target ?: target) &&
	    same_params(map, &wanted))
		return NULL;
	return xasprintf("has the table '0 %" PRIu64 " %s %s', not '0 %" PRIu64 " %s %s'",
			 map->sectors, target, map->params, sectors, how->target ?: target,
			 wanted.params);
}
