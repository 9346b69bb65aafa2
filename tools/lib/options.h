/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Command lines.  Wrong usage ends the program with a message. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "tool.h"

/**
 * struct setting - an option or an operand, and where its value goes
 * @name: an option's long name, or an operand's name in the commands' usage
 * @set: for an option with no value; may be NULL
 * @number: for a decimal value
 * @text: for any other value
 * @letter: the short option, if there is one
 * @abbreviation: a released abbreviation that a newer option would make ambiguous
 * @only: the commands that take the option, with spaces between; NULL for all
 * @needed_by: likewise, the commands that cannot do without it; NULL for none
 * @each: called each time that the option is given, which may then be often
 * @once: a second value would silently undo the first, so refuse it
 * @given: whether the command line has it
 *
 * A list of settings ends with an empty one.
 */
struct setting {
	const char *name;
	bool *set;
	u64 *number;
	const char **text;
	char letter;
	const char *abbreviation;
	const char *only, *needed_by;
	void (*each)(const struct setting *setting);
	bool once, given;
};

/**
 * struct syntax - a program's command line
 * @options: the options
 * @operands: all the operands that its commands name
 * @help: if not NULL, -h and --help print it, and -V and --version print the version
 * @status: the exit status for wrong usage
 * @twice: if not NULL, no option may be repeated, and the complaint ends with this
 * @options_first: the first operand ends the options
 * @like_veritysetup: complaints call a command an action, and quote its usage
 */
struct syntax {
	struct setting *options, *operands;
	const char *help;
	int status;
	const char *twice;
	bool options_first, like_veritysetup;
};

/**
 * struct command - the first member of each entry in a program's table of commands
 * @name: the word that chooses it
 * @usage: its operands, as in "DATA HASH [ROOT]".  "[FILE]..." takes all that are left.
 */
struct command {
	const char *name, *usage;
};

/* Store the options, and return the other words, which end with NULL. */
char **read_options(const struct syntax *syntax, int argc, char **argv);

/*
 * Return the entry of @table that @words[0] names, having stored and checked what follows.
 * As with bsearch(), @table has @count entries of @size bytes.
 */
const void *read_command(const struct syntax *syntax, char **words, const void *table,
			 size_t count, size_t size);

#endif /* OPTIONS_H */
