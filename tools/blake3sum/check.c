// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checking lists of sums. */
#include "sum.h"

static u64 malformed, unreadable, mismatched, verified;
static const char *list_name;

static void report_unreadable(const struct item *item)
{
	unreadable++;
	if (opt.status)
		complain_of_item(item);
	else if (item->failure)
		printf("%s: FAILED (%s)\n", item->label, item->failure);
	else
		printf("%s: FAILED (%s (os error %d))\n", item->label, strerror(item->err),
		       item->err);
	if (item->err == ENOENT)
		explain_missing(item->name, list_name);
}

static void report_entry(struct item *item)
{
	/* What a folder holds is a matter for an audit. */
	enum kind listed = item->kind == KIND_LOOP ? KIND_FOLDER : item->kind;
	bool good;

	if (!item->name) {
		malformed++;
		if (!opt.status)
			complain(0, "%s", item->label);
		return;
	}
	if (listed)
		record_describe(item);
	if (item->err || item->failure) {
		if (!opt.ignore_missing || item->err != ENOENT || item->failure)
			report_unreadable(item);
		return;
	}

	good = item_matches(item, listed, item->expected, item->expected_len);
	verified += good;
	mismatched += !good;
	if (!opt.status && (!good || !opt.quiet))
		printf("%s: %s\n", item->label, good ? "OK" : "FAILED");
}

/* Return false if it gave nothing to check. */
static bool check_list(const char *name)
{
	u64 before = verified;

	list_name = name;
	lines_open(name);
	hash_items(list_next, report_entry);
	if (!list_close(name))
		return false;
	if (!opt.ignore_missing || verified > before)
		return true;
	if (!opt.status)
		complain(0, "%s: no file was verified", name);
	return false;
}

static void warn(u64 count, const char *one, const char *several)
{
	if (count && !opt.status)
		complain(0, "WARNING: %" PRIu64 " %s", count, count == 1 ? one : several);
}

int check_lists(const char *const *names)
{
	bool all_had_sums = true;

	progress_start("checking", 0);
	for (; *names; names++)
		all_had_sums &= check_list(*names);
	progress_stop();

	warn(malformed, "line is improperly formatted", "lines are improperly formatted");
	warn(unreadable, "listed file could not be read", "listed files could not be read");
	warn(mismatched, "computed checksum did NOT match", "computed checksums did NOT match");
	return malformed || unreadable || mismatched || !all_had_sums ? EXIT_FAILED : 0;
}
