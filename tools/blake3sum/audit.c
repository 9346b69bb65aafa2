// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Comparing folders with a list.  The list is held in memory, sorted by name,
 * and each file that the walk finds is looked up in it.  The entries that are
 * then left over are missing, or moved if a new file has the same hash.
 * Links, special files and empty folders are treated alike, through their records.
 */
#include "json.h"
#include "sum.h"

enum verdict { CHANGED, MISSING, NEW, MOVED, UNREADABLE, NR_VERDICTS };

static const char *const words[] = { "changed", "missing", "new", "moved", "unreadable" };

struct entry {
	char *name;
	char *key;		/* the name after tidy_path() */
	u8 *hash;
	size_t hash_len;
	enum kind kind;
	bool seen;
};

struct entries {
	struct entry *at;
	size_t count, room;
};

static struct entries listed, added, gone;
static bool list_has_records;
static u64 totals[NR_VERDICTS], unchanged, elsewhere, malformed;
static struct json_object *json_lists[NR_VERDICTS];

static struct json_object *json_note(enum verdict verdict, const char *name, const char *detail)
{
	struct json_object *note;

	if (!detail)
		return json_text(name);
	note = json_object_new_object();
	json_add_text(note, verdict == MOVED ? "from" : "name", name);
	json_add_text(note, verdict == MOVED ? "to" : "error", detail);
	return note;
}

/* @detail is the new name of a moved file, the error of an unreadable one, or else NULL. */
static void report(enum verdict verdict, const char *name, const char *detail)
{
	totals[verdict]++;
	if (opt.json) {
		json_object_array_add(json_lists[verdict], json_note(verdict, name, detail));
	} else if (!opt.status) {
		printf("%s: ", words[verdict]);
		put_printable(name, stdout);
		if (detail) {
			fputs(verdict == MOVED ? " -> " : ": ", stdout);
			put_printable(detail, stdout);
		}
		putchar('\n');
	}
}

static void add_entry(struct entries *entries, struct entry entry)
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

/* No file's hash is shorter than opt.length. */
static int by_hash(const struct entry *a, const struct entry *b)
{
	return (int)a->kind - (int)b->kind ?:
	       memcmp(a->hash, b->hash, a->kind ? BLAKE3_HASH_SIZE : opt.length);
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

static struct entry new_entry(const struct item *item, size_t hash_len)
{
	struct entry entry = {
		.name = xasprintf("%s", item->name),
		.key = tidy_path(item->name),
		.hash_len = item->kind ? BLAKE3_HASH_SIZE : hash_len,
		.kind = item->kind,
	};

	entry.hash = xalloc(entry.hash_len);
	if (item->expected)
		memcpy(entry.hash, item->expected, entry.hash_len);
	else
		item_output(item, 0, entry.hash, entry.hash_len);
	return entry;
}

static void load_list(void)
{
	struct item *item;

	names_leave_out(lines_open(opt.audit));
	while ((item = list_next())) {
		if (item->name) {
			list_has_records |= item->kind;
			opt.longest = MAX(opt.longest, item->expected_len);
			add_entry(&listed, new_entry(item, item->expected_len));
		} else {
			malformed++;
			complain(0, "%s", item->label);
		}
		item_free(item);
	}
	if (!list_close(opt.audit))
		exit(EXIT_FAILED);
	sort(&listed, by_key);
}

/* The first entry whose key does not sort before @key. */
static struct entry *first_from(const char *key)
{
	size_t low = 0, high = listed.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(listed.at[middle].key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return listed.at + low;
}

/* Mark all entries for @item's name as seen.  Return how many there are, and how many match. */
static size_t look_up(const struct item *item, const char *key, size_t *matching)
{
	struct entry *entry = first_from(key), *end = listed.at + listed.count;
	size_t found = 0;

	for (*matching = 0; entry < end && !strcmp(entry->key, key); entry++, found++) {
		entry->seen = true;
		*matching += item_matches(item, entry->kind, entry->hash, entry->hash_len);
	}
	return found;
}

/* A folder that has become empty is not new: what it held is missing, or is excluded now. */
static bool held_something(const char *key)
{
	__autofree char *prefix = xasprintf("%s%s", key, *key && strcmp(key, "/") ? "/" : "");
	const struct entry *entry = first_from(prefix);

	return entry < listed.at + listed.count && begins_with(entry->key, prefix);
}

static void judge_file(struct item *item)
{
	__autofree char *key = tidy_path(item->name);
	size_t found, matching;
	bool emptied;

	if (item->left_out && !item->kind)
		return;

	emptied = item->kind == KIND_FOLDER && held_something(key);
	found = look_up(item, key, &matching);
	if (!found && item->kind && old_record_shorten(key))
		found = look_up(item, key, &matching);
	if (item->err || item->failure)
		report(UNREADABLE, item->name, item->failure ?: strerror(item->err));
	else if (matching < found)
		report(CHANGED, item->name, NULL);
	else if (found)
		unchanged++;
	else if (!emptied)
		add_entry(&added, new_entry(item, opt.length));
}

static bool is_below(const char *key, const char *const *folders)
{
	bool below = false;

	for (; *folders && !below; folders++) {
		__autofree char *top = tidy_path(*folders);
		size_t len = strlen(top);

		if (len)
			below = !strncmp(key, top, len) &&
				(top[len - 1] == '/' || key[len] == '/' || !key[len]);
		else
			below = *key != '/' && strncmp(key, "../", 3);
	}
	return below;
}

/* The walk did not meet @entry.  Below the folders, whatever has its name now does not count. */
static void judge_unseen(const struct entry *entry, const char *const *folders)
{
	struct stat st;
	int err = lstat(entry->name, &st) ? errno : 0;

	if (err && err != ENOENT && err != ENOTDIR)
		report(UNREADABLE, entry->name, strerror(err));
	else if (!err && !is_below(entry->key, folders))
		elsewhere++;
	else if (!err && entry->kind == KIND_FOLDER && S_ISDIR(st.st_mode))
		unchanged++;	/* What it holds now has been reported as new. */
	else
		add_entry(&gone, *entry);
}

/* Pair each file that is gone with at most one new file, and mark both as seen. */
static void find_moves(void)
{
	sort(&gone, by_hash_and_key);
	sort(&added, by_hash_and_key);
	for (size_t from = 0, to = 0; from < gone.count && to < added.count;) {
		int order = by_hash(&gone.at[from], &added.at[to]);

		/* One empty folder or FIFO is like any other, which says nothing of a move. */
		if (!order && (!added.at[to].kind || added.at[to].kind == KIND_LINK)) {
			report(MOVED, gone.at[from].name, added.at[to].name);
			gone.at[from].seen = true;
			added.at[to].seen = true;
		}
		from += order <= 0;
		to += order >= 0;
	}
}

static void report_unseen(struct entries *entries, enum verdict verdict)
{
	sort(entries, by_key);
	for (struct entry *entry = entries->at; entry < entries->at + entries->count; entry++)
		if (!entry->seen)
			report(verdict, entry->name, NULL);
}

static void print_json(bool same)
{
	struct json_object *all = json_object_new_object(), *summary = json_object_new_object();

	json_object_object_add(all, "ok", json_object_new_boolean(same));
	json_add_number(summary, "unchanged", unchanged);
	for (int i = 0; i < NR_VERDICTS; i++) {
		json_object_object_add(all, words[i], json_lists[i]);
		json_add_number(summary, words[i], totals[i]);
	}
	json_add_number(summary, "elsewhere", elsewhere);
	json_add_number(summary, "malformed_lines", malformed);
	json_object_object_add(all, "summary", summary);
	json_print(all);
}

static void print_summary(void)
{
	printf("%" PRIu64 " unchanged", unchanged);
	for (int i = 0; i < NR_VERDICTS; i++)
		printf(", %" PRIu64 " %s", totals[i], words[i]);
	putchar('\n');
}

static int conclude(void)
{
	/* An audit that compared no file has shown nothing. */
	bool same = unchanged && !malformed;

	for (int i = 0; i < NR_VERDICTS; i++)
		same &= !totals[i];

	if (opt.json)
		print_json(same);
	else if (!opt.status && !(opt.quiet && same))
		print_summary();
	if (elsewhere && !opt.status)
		complain(0, "%" PRIu64
			 " listed files lie outside these folders, and were not checked; to audit a copy, name it with --directory",
			 elsewhere);
	return same ? 0 : EXIT_FAILED;
}

int audit_folders(const char *const *folders)
{
	bool only_records = true;

	for (int i = 0; opt.json && i < NR_VERDICTS; i++)
		json_lists[i] = json_object_new_array();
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
		if (!gone.at[i].kind)
			explain_missing(gone.at[i].name, opt.audit);
	for (size_t i = 0; i < added.count; i++)
		only_records &= !!added.at[i].kind;
	if (added.count && only_records && !list_has_records && !opt.status)
		complain(0,
			 "the list has no links, special files or empty folders: give --files-only to pass over those, or check the new ones and make it again with 'blake3sum -r'");
	find_moves();
	report_unseen(&gone, MISSING);
	report_unseen(&added, NEW);
	return conclude();
}
