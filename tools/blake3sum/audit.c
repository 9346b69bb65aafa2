// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Comparing folders with a list.  The list is held in memory, sorted by name,
 * and each file that the walk finds is looked up in it.  The entries that are
 * then left over are missing, or moved if a new file has the same hash.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sum.h"

struct entry {
	char *name;
	char *key;		/* the name after tidy_path() */
	u8 *hash;
	size_t hash_len;
	bool seen;
};

struct entries {
	struct entry *at;
	size_t count, room;
};

static struct entries listed, added, gone;
static struct audit_counts counts;

static void append(struct entries *entries, struct entry entry)
{
	if (entries->count == entries->room) {
		entries->room = 2 * entries->room + 64;
		entries->at = xresize(entries->at, entries->room, sizeof(entry));
	}
	entries->at[entries->count++] = entry;
}

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->key, ((const struct entry *)b)->key);
}

/* No hash is shorter than opt.length. */
static int by_hash(const struct entry *a, const struct entry *b)
{
	return memcmp(a->hash, b->hash, opt.length);
}

static int by_hash_and_key(const void *a, const void *b)
{
	return by_hash(a, b) ?: by_key(a, b);
}

static void sort(struct entries *entries, int (*order)(const void *, const void *))
{
	if (entries->count)
		qsort(entries->at, entries->count, sizeof(*entries->at), order);
}

static void load_list(void)
{
	struct item *item;

	names_leave_out(fileno(list_open(opt.audit)));
	while ((item = list_next())) {
		if (item->name) {
			opt.longest = MAX(opt.longest, item->expected_len);
			append(&listed, (struct entry){
				.name = item->name, .key = tidy_path(item->name),
				.hash = item->expected, .hash_len = item->expected_len,
			});
		} else {
			counts.malformed++;
			complain(0, "%s", item->label);
		}
		free(item->label);
		free(item);
	}
	if (!list_close())
		exit(EXIT_FAILED);
	sort(&listed, by_key);
}

/* Mark all entries for @item's name as seen.  Return how many there are, and how many match. */
static size_t look_up(const struct item *item, char *key, size_t *matching)
{
	struct entry wanted = { .key = key }, *end = listed.at + listed.count;
	struct entry *entry = bsearch(&wanted, listed.at, listed.count, sizeof(wanted), by_key);
	bool hashed = !item->err && !item->failure;
	size_t found = 0;

	while (entry && entry > listed.at && !by_key(entry - 1, &wanted))
		entry--;
	for (*matching = 0; entry && entry < end && !by_key(entry, &wanted); entry++, found++) {
		entry->seen = true;
		*matching += hashed && item_matches(item, entry->hash, entry->hash_len);
	}
	return found;
}

static void judge_file(const struct item *item)
{
	size_t found, matching;
	char *key;

	if (item->left_out) {
		note_left_out(item);
		return;
	}

	key = tidy_path(item->name);
	found = look_up(item, key, &matching);
	if (item->err || item->failure) {
		audit_note(AUDIT_UNREADABLE, item->name, item->failure ?: strerror(item->err));
	} else if (!found) {
		struct entry entry = {
			.name = xasprintf("%s", item->name), .key = key, .hash = xalloc(opt.length),
		};

		item_output(item, 0, entry.hash, opt.length);
		append(&added, entry);
		return;
	} else if (matching < found) {
		audit_note(AUDIT_CHANGED, item->name, NULL);
	} else {
		counts.unchanged++;
	}
	free(key);
}

static bool is_below(const char *key, const char *const *folders)
{
	bool below = false;

	for (; *folders && !below; folders++) {
		char *top = tidy_path(*folders);
		size_t len = strlen(top);

		if (len)
			below = !strncmp(key, top, len) &&
				(top[len - 1] == '/' || key[len] == '/' || !key[len]);
		else
			below = *key != '/' && strncmp(key, "../", 3);
		free(top);
	}
	return below;
}

/* The walk did not meet @entry.  Below the folders, whatever has its name now does not count. */
static void judge_unseen(const struct entry *entry, const char *const *folders)
{
	struct stat st;
	int err = lstat(entry->name, &st) ? errno : 0;

	if (err && err != ENOENT && err != ENOTDIR)
		audit_note(AUDIT_UNREADABLE, entry->name, strerror(err));
	else if (!err && !is_below(entry->key, folders))
		counts.elsewhere++;
	else
		append(&gone, *entry);
}

/* Pair each file that is gone with at most one new file, and mark both as seen. */
static void find_moves(void)
{
	sort(&gone, by_hash_and_key);
	sort(&added, by_hash_and_key);
	for (size_t from = 0, to = 0; from < gone.count && to < added.count;) {
		int order = by_hash(&gone.at[from], &added.at[to]);

		if (!order) {
			audit_note(AUDIT_MOVED, gone.at[from].name, added.at[to].name);
			gone.at[from].seen = true;
			added.at[to].seen = true;
		}
		from += order <= 0;
		to += order >= 0;
	}
}

static void note_unseen(struct entries *entries, enum audit_verdict verdict)
{
	sort(entries, by_key);
	for (struct entry *entry = entries->at; entry < entries->at + entries->count; entry++)
		if (!entry->seen)
			audit_note(verdict, entry->name, NULL);
}

int audit_folders(const char *const *folders)
{
	load_list();
	names_start(folders);
	progress_start("auditing", 0);
	hash_items(names_next, judge_file);
	progress_stop();

	for (struct entry *entry = listed.at; entry < listed.at + listed.count; entry++) {
		bool repeated = entry > listed.at && !by_key(entry - 1, entry);

		if (!entry->seen && !repeated && !is_excluded(entry->key))
			judge_unseen(entry, folders);
	}
	for (size_t i = 0; i < gone.count; i++)
		explain_missing(gone.at[i].name, opt.audit);
	find_moves();
	note_unseen(&gone, AUDIT_MISSING);
	note_unseen(&added, AUDIT_NEW);
	return audit_conclude(&counts);
}
