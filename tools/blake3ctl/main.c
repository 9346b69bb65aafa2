// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3ctl: questions about the running kernel's BLAKE3. */
#include <getopt.h>
#include <string.h>

#include "ctl.h"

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

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	const char *command;
	bool json = false;
	int code;

	tool_init();
	while ((code = getopt_long(argc, argv, "hV", options, NULL)) != -1) {
		if (code == 'h')
			exit_with_help(help);
		if (code == 'V')
			exit_with_version();
		if (code != 'j')
			die_usage(EXIT_USAGE, NULL);
		json = true;
	}
	if (argc - optind > 1)
		die_usage(EXIT_USAGE, "give one command");

	command = argv[optind] ?: "status";
	if (!strcmp(command, "status"))
		return finish(cmd_status(json));
	if (!strcmp(command, "bench"))
		return finish(cmd_bench(json));
	die_usage(EXIT_USAGE, "unknown command '%s'", command);
}
