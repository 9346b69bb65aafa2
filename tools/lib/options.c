// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading a command line by its description, with getopt_long(). */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

/* getopt_long() returns this plus its index for an option that has no letter. */
#define FIRST_CODE	256

static void store(const struct syntax *syntax, struct setting *setting, const char *value)
{
	if (setting->given && (syntax->twice || setting->once) && !setting->each)
		die_usage(syntax->status, "--%s is given twice%s", setting->name,
			  syntax->twice ?: ", and can have only one value");
	setting->given = true;
	if (setting->set)
		*setting->set = true;
	if (setting->text)
		*setting->text = value;
	if (setting->number && !parse_u64(value, setting->number))
		die_usage(syntax->status, "--%s takes a whole number below 2^64, not '%s'",
			  setting->name, value);
	if (setting->each)
		setting->each(setting);
}

/* Return the table for getopt_long(), which begins with @syntax->options in their order. */
static struct option *list_options(const struct syntax *syntax)
{
	struct option *list, *end;
	int count = 0;

	while (syntax->options[count].name)
		count++;
	list = xalloc((2 * count + 3) * sizeof(*list));
	end = list + count;
	for (int i = 0; i < count; i++) {
		const struct setting *s = &syntax->options[i];

		list[i] = (struct option){ s->name, s->number || s->text, NULL,
					   s->letter ?: FIRST_CODE + i };
		if (s->abbreviation) {
			*end = list[i];
			end->name = s->abbreviation;
			end++;
		}
	}
	if (syntax->help) {
		end[0] = (struct option){ "help", no_argument, NULL, 'h' };
		end[1] = (struct option){ "version", no_argument, NULL, 'V' };
	}
	return list;
}

char **read_options(const struct syntax *syntax, int argc, char **argv)
{
	char letters[2 * FIRST_CODE] = "", *end = letters;
	struct option *list = list_options(syntax);
	int code;

	if (syntax->options_first)
		*end++ = '+';
	for (const struct option *option = list; option->name; option++) {
		if (option->val >= FIRST_CODE)
			continue;
		*end++ = option->val;
		if (option->has_arg)
			*end++ = ':';
	}

	while ((code = getopt_long(argc, argv, letters, list, NULL)) != -1) {
		int i = 0;

		if (code == '?')
			die_usage(syntax->status, NULL);
		if (syntax->help && code == 'h')
			exit_with_help(syntax->help);
		if (syntax->help && code == 'V')
			exit_with_version();
		while (list[i].val != code)
			i++;
		store(syntax, &syntax->options[i], optarg);
	}
	free(list);
	return argv + optind;
}

/* Whether @word is one of the words in @text, which may be NULL. */
static bool has_word(const char *text, const char *word)
{
	for (; text && *text; text += strspn(text, " ")) {
		size_t len = strcspn(text, " ");

		if (len == strlen(word) && !memcmp(text, word, len))
			return true;
		text += len;
	}
	return false;
}

static void read_operands(const struct syntax *syntax, const struct command *command, char **words)
{
	char *usage = xasprintf("%s", command->usage), *rest = usage, *name;
	const char *missing = NULL;

	while (!missing && (name = strtok_r(rest, " ]", &rest))) {
		struct setting *operand = syntax->operands;
		bool optional = *name == '[';

		if (!strcmp(rest, "...")) {
			while (*words)
				words++;
			break;
		}
		while (strcmp(operand->name, name + optional))
			operand++;
		if (*words)
			store(syntax, operand, *words++);
		else if (!optional)
			missing = operand->name;
	}
	free(usage);

	if (syntax->like_veritysetup && (missing || *words))
		die_usage(syntax->status, "%s takes %s", command->name, command->usage);
	if (missing)
		die_usage(syntax->status, "%s needs %s", command->name, missing);
	if (*words)
		die_usage(syntax->status, "extra operand '%s'", *words);
}

static void check_options(const struct syntax *syntax, const char *command)
{
	for (const struct setting *s = syntax->options; s->name; s++) {
		bool misplaced = s->given && s->only && !has_word(s->only, command);

		if (misplaced && syntax->like_veritysetup)
			die_usage(syntax->status, "--%s does not go with %s", s->name, command);
		if (misplaced)
			die_usage(syntax->status, "%s takes no --%s", command, s->name);
		if (!s->given && has_word(s->needed_by, command))
			die_usage(syntax->status, "%s needs --%s", command, s->name);
	}
}

const void *read_command(const struct syntax *syntax, char **words, const void *table,
			 size_t count, size_t size)
{
	const char *noun = syntax->like_veritysetup ? "action" : "command";

	if (!*words)
		die_usage(syntax->status, "no %s given", noun);
	for (size_t i = 0; i < count; i++) {
		const struct command *command = table + i * size;

		if (!strcmp(command->name, *words)) {
			read_operands(syntax, command, words + 1);
			check_options(syntax, command->name);
			return command;
		}
	}
	die_usage(syntax->status, "unknown %s '%s'", noun, *words);
}
