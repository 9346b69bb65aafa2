// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3ctl: questions about the running kernel's BLAKE3. */
#include "ctl.h"
#include "options.h"

static const char help[] =
"Usage: blake3ctl [--json] [status | bench]\n"
"Find out whether BLAKE3 works in the running kernel, and how fast.\n"
"\n"
"  status         say what works, and what to type for what does not (default)\n"
"  bench          compare the kernel's BLAKE3 with its SHA-256; takes two seconds\n"
"\n"
"      --json     print JSON\n"
"  -h, --help\n"
"  -V, --version\n"
"\n"
"Examples:\n"
"  blake3ctl status\n"
"  blake3ctl status --json | jq -r .backend\n"
"  blake3ctl bench\n"
"\n"
"Exit status: 1 if the kernel has no working BLAKE3 or bench cannot run, 2 for\n"
"wrong usage, 3 if status finds BLAKE3 there but out of programs' reach.\n";

static bool json;

static struct setting options[] = {
	{ "json", .set = &json },
	{}
};

static const struct syntax syntax = { options, .help = help, .status = EXIT_USAGE };

static const struct action {
	struct command command;
	int (*run)(bool json);
} actions[] = {
	{ { "status", "" }, cmd_status },
	{ { "bench", "" }, cmd_bench },
};

int main(int argc, char **argv)
{
	const struct action *action = actions;
	char **words;

	tool_init();
	words = read_options(&syntax, argc, argv);
	if (words[0] && words[1])
		die_usage(EXIT_USAGE, "give one command");
	if (words[0])
		action = read_command(&syntax, words, actions, countof(actions), sizeof(*actions));
	return finish(action->run(json));
}
