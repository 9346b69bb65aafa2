// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Printing a list of ranges as they are found, so that a long one takes no memory. */
#include "stream.h"

static struct blake3_range pending;
static const char *pending_state;
static bool as_json, any;

void ranges_begin(bool json)
{
	as_json = json;
	if (json)
		fputs("{\"ranges\": [", stdout);
}

static void print_pending(void)
{
	if (!pending.count)
		return;
	progress_pause();
	if (as_json)
		printf("%s\n  {\"start\": %" PRIu64 ", \"count\": %" PRIu64, any ? "," : "",
		       pending.start, pending.count);
	else
		printf("%" PRIu64 " %" PRIu64, pending.start, pending.count);
	if (pending_state)
		printf(as_json ? ", \"state\": \"%s\"" : " %s", pending_state);
	putchar(as_json ? '}' : '\n');
	check_stdout();
	progress_resume();
	any = true;
}

void ranges_add(struct blake3_range range, const char *state)
{
	if (state == pending_state && range.start == pending.start + pending.count) {
		pending.count += range.count;
		return;
	}
	print_pending();
	pending = range;
	pending_state = state;
}

int ranges_end(void)
{
	progress_stop();
	inputs_check();
	print_pending();
	if (as_json)
		printf("%s], \"ok\": %s}\n", any ? "\n" : "", any ? "false" : "true");
	return finish(any);
}
