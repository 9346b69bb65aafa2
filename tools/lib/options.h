/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the programs add to argp.  Wrong usage ends with the status argp_err_exit_status. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <argp.h>

#include "tool.h"

/* The keys of options that have no letter begin here.  Up to 64 of them fit into a set. */
#define FIRST_LONG_KEY	256
#define KEY_BIT(key)	(1ULL << ((key) - FIRST_LONG_KEY))

/* Run argp_parse() with --help, --usage and --version added, and return the operands. */
char **parse_options(const struct argp *argp, unsigned int flags, int argc, char **argv,
		     void *input);
/* The parser of a program whose one option is FIRST_LONG_KEY.  It sets its input, a bool. */
error_t parse_switch(int key, char *arg, struct argp_state *state);
const char *option_name(const struct argp_option *options, int key);

#endif /* OPTIONS_H */
