// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-run: run one program that uses libcryptsetup, with BLAKE3 added to its OpenSSL. */
#include <dlfcn.h>
#include <libgen.h>

#include "options.h"

/* As env(1) has them. */
enum { EXIT_OWN_FAULT = 125, EXIT_CANNOT_RUN, EXIT_NOT_FOUND };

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

static const struct argp_option options[] = {
	{ "env", FIRST_LONG_KEY, .doc = "print the variable that does this, for a unit" },
	{}
};

/* The folder with our legacy.so.  It is beside libkblake3, wherever that was built or installed. */
static char *provider_folder(void)
{
	Dl_info info;
	char *library = dladdr(blake3_backend, &info) ? realpath(info.dli_fname, NULL) : NULL;
	char *provider;

	if (!library)
		die(EXIT_OWN_FAULT, errno, "cannot find where libkblake3 is");
	provider = xasprintf("%s/blake3-kmod/legacy.so", dirname(library));
	free(library);
	if (access(provider, R_OK))
		die(EXIT_OWN_FAULT, errno, "the installation is incomplete: %s", provider);
	return dirname(provider);
}

int main(int argc, char **argv)
{
	const struct argp argp = { options, parse_switch, "COMMAND [ARGUMENT]...", .doc = doc };
	bool print_env = false;
	char **command;

	/* No tool_init(): the command must inherit signals and streams as they came. */
	status_no_memory = EXIT_OWN_FAULT;
	status_no_output = EXIT_OWN_FAULT;
	argp_err_exit_status = EXIT_OWN_FAULT;
	command = parse_options(&argp, ARGP_IN_ORDER, argc, argv, &print_env);
	if (print_env) {
		if (*command)
			die_usage(EXIT_OWN_FAULT, "--env takes no command");
		printf("OPENSSL_MODULES=%s\n", provider_folder());
		return finish(0);
	}
	if (!*command)
		die_usage(EXIT_OWN_FAULT, "no command given");

	if (setenv("OPENSSL_MODULES", provider_folder(), 1))
		die(EXIT_OWN_FAULT, errno, "cannot set OPENSSL_MODULES");
	execvp(*command, command);
	die(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, errno, "%s", *command);
}
