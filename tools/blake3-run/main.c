// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-run: run one program that uses libcryptsetup, with BLAKE3 added to its OpenSSL. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "run.h"

static const char help[] =
"Usage: blake3-run COMMAND [ARGUMENT]...\n"
"Let one run of veritysetup, systemd-veritysetup or another user of\n"
"libcryptsetup hash with BLAKE3.  The system's OpenSSL settings are not touched.\n"
"\n"
"      --env      print the variable that does this, for a systemd unit\n"
"  -h, --help\n"
"  -V, --version\n"
"\n"
"Examples:\n"
"  blake3-run veritysetup format --hash=blake3 disk.img disk.hash\n"
"  blake3-run veritysetup open disk.img vroot disk.hash $root\n"
"  blake3-run openssl dgst -provider legacy -blake3 disk.img\n"
"\n"
"Exit status: that of COMMAND; 125 if blake3-run failed, 126 if COMMAND cannot\n"
"be run, 127 if there is no such command.\n";

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "env", no_argument, NULL, 'e' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};

	/* No tool_init(): the command must inherit signals and streams as they came. */
	status_no_memory = EXIT_OWN_FAULT;
	status_no_output = EXIT_OWN_FAULT;
	switch (getopt_long(argc, argv, "+hV", options, NULL)) {
	case 'e':
		if (optind < argc)
			die_usage(EXIT_OWN_FAULT, "--env takes no command");
		printf("OPENSSL_MODULES=%s\n", shim_folder());
		return finish(0);
	case 'h':
		exit_with_help(help);
	case 'V':
		exit_with_version();
	case '?':
		die_usage(EXIT_OWN_FAULT, NULL);
	}
	if (optind == argc)
		die_usage(EXIT_OWN_FAULT, "no command given");

	if (setenv("OPENSSL_MODULES", merged_folder(), 1))
		die(EXIT_OWN_FAULT, errno, "cannot set OPENSSL_MODULES");
	execvp(argv[optind], argv + optind);
	die(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, errno, "%s", argv[optind]);
}
