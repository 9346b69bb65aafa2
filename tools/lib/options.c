// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The options that every program has.  argp's own lack -h, and ignore a failed write. */
#include "options.h"

static const struct argp_option common_options[] = {
	{ "help", 'h', .doc = "print this text", .group = -1 },
	{ "usage", FIRST_LONG_KEY, .doc = "print a summary of it" },
	{ "version", 'V', .doc = "print the version" },
	{}
};

static error_t parse_common_option(int key, char *arg, struct argp_state *state)
{
	if (key == 'h')
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
	else if (key == FIRST_LONG_KEY)
		argp_state_help(state, stdout, ARGP_HELP_USAGE);
	else if (key == 'V')
		printf("%s %s\n", program_invocation_short_name, VERSION);
	else
		return ARGP_ERR_UNKNOWN;
	exit(finish(0));
}

char **parse_options(const struct argp *argp, unsigned int flags, int argc, char **argv,
		     void *input)
{
	const struct argp common = { .options = common_options, .parser = parse_common_option };
	struct argp all = *argp;
	int first_operand, err;

	all.children = (const struct argp_child[]){ { .argp = &common }, {} };
	err = argp_parse(&all, argc, argv, flags | ARGP_NO_HELP, &first_operand, input);
	if (err)
		die(status_no_memory, err, "cannot read the command line");
	return argv + first_operand;
}

error_t parse_switch(int key, char *arg, struct argp_state *state)
{
	if (key != FIRST_LONG_KEY)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

const char *option_name(const struct argp_option *options, int key)
{
	while (options->key != key)
		options++;
	return options->name;
}
