// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3ctl: questions about the running kernel's BLAKE3. */
#include "ctl.h"
#include "options.h"

static const char doc[] =
"Find out whether BLAKE3 works in the running kernel, and how fast.\n"
"\n"
"  status   say what works, and what to type for what does not (default)\n"
"  bench    compare the kernel's BLAKE3 with its SHA-256; takes two seconds\n"
"\vExamples:\n"
"  blake3ctl status\n"
"  blake3ctl status --json | jq -r .backend\n"
"  blake3ctl bench\n"
"\n"
"Exit status: 1 if the kernel has no working BLAKE3 or bench cannot run, 2 for\n"
"wrong usage, 3 if status finds BLAKE3 there but out of programs' reach.";

static const struct argp_option options[] = {
	{ "json", FIRST_LONG_KEY, .doc = "print JSON" },
	{}
};

int main(int argc, char **argv)
{
	const struct argp argp = { options, parse_switch, "[status | bench]", .doc = doc };
	bool json = false;
	char **words;

	tool_init();
	argp_err_exit_status = EXIT_USAGE;
	words = parse_options(&argp, 0, argc, argv, &json);
	if (words[0] && words[1])
		die_usage(EXIT_USAGE, "give one command");
	if (!*words || !strcmp(*words, "status"))
		return finish(cmd_status(json));
	if (!strcmp(*words, "bench"))
		return finish(cmd_bench(json));
	die_usage(EXIT_USAGE, "unknown command '%s'", *words);
}
