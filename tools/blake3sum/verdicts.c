// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Printing what an audit finds, as text or as JSON. */
#include <inttypes.h>

#include "json.h"
#include "sum.h"

static const char *const words[NR_AUDIT_VERDICTS] = {
	[AUDIT_CHANGED]		= "changed",
	[AUDIT_MISSING]		= "missing",
	[AUDIT_NEW]		= "new",
	[AUDIT_MOVED]		= "moved",
	[AUDIT_UNREADABLE]	= "unreadable",
};

static u64 totals[NR_AUDIT_VERDICTS];

static struct json_object *json_list(enum audit_verdict verdict)
{
	static struct json_object *lists[NR_AUDIT_VERDICTS];

	if (!lists[verdict])
		lists[verdict] = json_object_new_array();
	return lists[verdict];
}

static struct json_object *json_note(enum audit_verdict verdict, const char *name,
				     const char *detail)
{
	struct json_object *note;

	if (!detail)
		return json_text(name);
	note = json_object_new_object();
	json_add_text(note, verdict == AUDIT_MOVED ? "from" : "name", name);
	json_add_text(note, verdict == AUDIT_MOVED ? "to" : "error", detail);
	return note;
}

void audit_note(enum audit_verdict verdict, const char *name, const char *detail)
{
	totals[verdict]++;
	if (opt.status)
		return;
	if (opt.json) {
		json_object_array_add(json_list(verdict), json_note(verdict, name, detail));
		return;
	}

	printf("%s: ", words[verdict]);
	put_printable(name, stdout);
	if (detail) {
		fputs(verdict == AUDIT_MOVED ? " -> " : ": ", stdout);
		put_printable(detail, stdout);
	}
	putchar('\n');
}

static void print_json(const struct audit_counts *counts, bool same)
{
	struct json_object *all = json_object_new_object(), *summary = json_object_new_object();

	json_object_object_add(all, "ok", json_object_new_boolean(same));
	json_add_number(summary, "unchanged", counts->unchanged);
	for (int i = 0; i < NR_AUDIT_VERDICTS; i++) {
		json_object_object_add(all, words[i], json_list(i));
		json_add_number(summary, words[i], totals[i]);
	}
	json_add_number(summary, "elsewhere", counts->elsewhere);
	json_add_number(summary, "malformed_lines", counts->malformed);
	json_object_object_add(all, "summary", summary);
	json_print(all);
}

static void print_summary(const struct audit_counts *counts)
{
	printf("%" PRIu64 " unchanged", counts->unchanged);
	for (int i = 0; i < NR_AUDIT_VERDICTS; i++)
		printf(", %" PRIu64 " %s", totals[i], words[i]);
	putchar('\n');
}

int audit_conclude(const struct audit_counts *counts)
{
	/* An audit that compared no file has shown nothing. */
	bool same = counts->unchanged && !counts->malformed;

	for (int i = 0; i < NR_AUDIT_VERDICTS; i++)
		same &= !totals[i];

	if (opt.json)
		print_json(counts, same);
	else if (!opt.status && !(opt.quiet && same))
		print_summary(counts);
	if (counts->elsewhere && !opt.status)
		complain(0,
			 "%llu listed files lie outside these folders, and were not checked; to audit a copy, name it with --directory",
			 (unsigned long long)counts->elsewhere);
	return same ? 0 : EXIT_FAILED;
}
