// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Maps from names to files or to values.  An operation on one name takes logarithmic time. */
#include <search.h>

#include "fs.h"

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct map_entry *)a)->name, ((const struct map_entry *)b)->name);
}

struct map_entry *map_find(const struct map *map, const char *name)
{
	struct map_entry key = { .name = (char *)name }, **found = tfind(&key, &map->tree, by_name);

	return found ? *found : NULL;
}

/* Return the entry of that name, which is made if it is new. */
struct map_entry *map_add(struct map *map, const char *name)
{
	struct map_entry *entry = map_find(map, name);

	if (entry)
		return entry;
	entry = xalloc(sizeof(*entry));
	entry->name = xasprintf("%s", name);
	entry->next = map->first;
	map->first = entry;
	map->count++;
	allocated(tsearch(entry, &map->tree, by_name));
	return entry;
}

/* The entry gets a copy of @value, with a NUL after it. */
void map_set(struct map *map, const char *name, const void *value, size_t size)
{
	struct map_entry *entry = map_add(map, name);

	free(entry->value);
	entry->value = xalloc(size + 1);
	entry->size = size;
	memcpy(entry->value, value ?: "", size);
}

static void append_entry(const void *node, VISIT visit, void *arg)
{
	struct map_entry *entry = *(struct map_entry *const *)node, ***tail = arg;

	if (visit != postorder && visit != leaf)
		return;
	**tail = entry;
	*tail = &entry->next;
	entry->next = NULL;
}

/* Make for_each_entry() go in the order of the names. */
void map_sort(struct map *map)
{
	twalk_r(map->tree, append_entry, &(struct map_entry **){ &map->first });
}

static void free_entry(void *arg)
{
	struct map_entry *entry = arg;

	free(entry->name);
	free(entry->value);
	free(entry);
}

void map_clear(struct map *map)
{
	tdestroy(map->tree, free_entry);
	*map = (struct map){};
}
