// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-run: run one program that uses libcryptsetup, with BLAKE3 added to its OpenSSL. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "run.h"

static const char help[] =
"Usage: blake3-run COMMAND [ARGUMENT]...\n"
"Let one run of veritysetup, systemd-dissect or another user of\n"
"libcryptsetup hash with BLAKE3.  The system's OpenSSL settings are not touched.\n"
"\n"
"      --env      print the variable that does this, for a systemd unit\n"
"  -h, --help\n"
"  -V, --version\n"
"\n"
"Examples:\n"
"  blake3-run veritysetup format --hash=blake3 disk.img disk.hash\n"
"  blake3-run veritysetup open disk.img vroot disk.hash $root\n"
"  blake3-run systemd-sysext merge\n"
"  blake3-run openssl dgst -provider legacy -blake3 disk.img\n"
"\n"
"Exit status: that of COMMAND; 125 if blake3-run failed, 126 if COMMAND cannot\n"
"be run, 127 if there is no such command.\n";

static bool print_env;

static struct setting options[] = {
	{ "env", .set = &print_env },
	{}
};

static const struct syntax syntax = {
	options, .help = help, .status = EXIT_OWN_FAULT, .options_first = true,
};

int main(int argc, char **argv)
{
	char **command;

	/* No tool_init(): the command must inherit signals and streams as they came. */
	status_no_memory = EXIT_OWN_FAULT;
	status_no_output = EXIT_OWN_FAULT;
	command = read_options(&syntax, argc, argv);
	if (print_env) {
		if (*command)
			die_usage(EXIT_OWN_FAULT, "--env takes no command");
		printf("OPENSSL_MODULES=%s\n", shim_folder());
		return finish(0);
	}
	if (!*command)
		die_usage(EXIT_OWN_FAULT, "no command given");

	if (setenv("OPENSSL_MODULES", merged_folder(), 1))
		die(EXIT_OWN_FAULT, errno, "cannot set OPENSSL_MODULES");
	execvp(*command, command);
	die(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, errno, "%s", *command);
}
