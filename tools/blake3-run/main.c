// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-run: run one program that uses libcryptsetup, with BLAKE3 added to its OpenSSL. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "run.h"

static const char doc[] =
"Let one run of veritysetup, systemd-dissect or another user of libcryptsetup\n"
"hash with BLAKE3.  The system's OpenSSL settings are not touched.\n"
"\vExamples:\n"
"  blake3-run veritysetup format --hash=blake3 disk.img disk.hash\n"
"  blake3-run veritysetup open disk.img vroot disk.hash $root\n"
"  blake3-run systemd-sysext merge\n"
"  blake3-run openssl dgst -provider legacy -blake3 disk.img\n"
"\n"
"Exit status: that of COMMAND; 125 if blake3-run failed, 126 if COMMAND cannot\n"
"be run, 127 if there is no such command.";

enum { OPT_ENV = FIRST_LONG_KEY };

static const struct argp_option options[] = {
	{ "env", OPT_ENV, .doc = "print the variable that does this, for a unit" },
	{}
};

static bool print_env;

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key != OPT_ENV)
		return ARGP_ERR_UNKNOWN;
	print_env = true;
	return 0;
}

int main(int argc, char **argv)
{
	const struct argp argp = { options, parse_option, "COMMAND [ARGUMENT]...", .doc = doc };
	char **command;

	/* No tool_init(): the command must inherit signals and streams as they came. */
	status_no_memory = EXIT_OWN_FAULT;
	status_no_output = EXIT_OWN_FAULT;
	argp_err_exit_status = EXIT_OWN_FAULT;
	command = parse_options(&argp, ARGP_IN_ORDER, argc, argv);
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
