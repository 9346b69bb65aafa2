// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-stream: the command line. */
#include <getopt.h>
#include <string.h>

#include "stream.h"

static const char help[] =
	"Usage: blake3-stream hash [INPUT]...\n"
	"       blake3-stream encode INPUT (OUTPUT | --outboard=FILE)\n"
	"       blake3-stream decode HASH [INPUT [OUTPUT]] [--outboard=FILE]\n"
	"                            [--start=N] [--count=M]\n"
	"       blake3-stream slice START COUNT [INPUT [OUTPUT]] [--outboard=FILE]\n"
	"       blake3-stream decode-slice HASH START COUNT [INPUT [OUTPUT]]\n"
	"       blake3-stream update HASH INPUT --outboard=FILE --start=N --count=M\n"
	"\n"
	"Verify any part of a file against the whole's BLAKE3 hash, in bao's formats.\n"
	"\n"
	"  hash          print the BLAKE3 hash of each INPUT\n"
	"  encode        write INPUT with its hash tree, or the tree alone\n"
	"  decode        write the content, each byte only after it has verified\n"
	"  slice         cut from an encoding what proves one range\n"
	"  decode-slice  verify a slice, and write that range\n"
	"  update        mend the tree after an edit in place, and print the new hash;\n"
	"                HASH is the old one.  If interrupted, run it again.\n"
	"                It accepts every change in the 1 KiB chunks that the range\n"
	"                touches, even outside the range.\n"
	"\n"
	"      --outboard=FILE  the tree is in FILE, and INPUT is the plain content\n"
	"      --start=N        begin at byte N of the content\n"
	"      --count=M        take M bytes\n"
	"  -h, --help           print this text\n"
	"  -V, --version        print the version\n"
	"\n"
	"An INPUT or OUTPUT that is missing or - is standard input or output.\n"
	"\n"
	"Examples:\n"
	"  blake3-stream encode disk.img disk.bao\n"
	"  blake3-stream decode $(blake3-stream hash disk.img) disk.bao copy.img\n"
	"  blake3-stream slice 8192 4096 disk.bao part.slice\n"
	"\n"
	"Exit status: 1 if anything failed.\n";

/*
 * The letters stand for operands: H for the hash, S and C for the range, I and O
 * for input and output, * for any number of files.  And for options: b for
 * --outboard, s for --start, c for --count.
 */
static const struct command {
	const char *name;
	int (*run)(const struct args *args);
	const char *operands;
	size_t min_operands;
	const char *options;
	bool options_required;
} commands[] = {
	{ "hash",		cmd_hash,		"*",	 0, "",	   false },
	{ "encode",		cmd_encode,		"IO",	 1, "b",   false },
	{ "decode",		cmd_decode,		"HIO",	 1, "bsc", false },
	{ "slice",		cmd_slice,		"SCIO",	 2, "b",   false },
	{ "decode-slice",	cmd_decode_slice,	"HSCIO", 3, "",	   false },
	{ "update",		cmd_update,		"HI",	 2, "bsc", true },
};

static const struct option options[] = {
	{ "outboard",	required_argument,	NULL, 'b' },
	{ "start",	required_argument,	NULL, 's' },
	{ "count",	required_argument,	NULL, 'c' },
	{ "help",	no_argument,		NULL, 'h' },
	{ "version",	no_argument,		NULL, 'V' },
	{}
};

static const char *operand_name(char letter)
{
	return letter == 'H' ? "HASH" : letter == 'S' ? "START" : letter == 'C' ? "COUNT" : "INPUT";
}

static u64 parse_bytes(const char *what, const char *text)
{
	u64 value;

	if (!parse_u64(text, &value))
		die_usage(1, "the %s must be a decimal number of bytes below 2^64, not '%s'",
			  what, text);
	return value;
}

/* "$(cat file)" keeps the byte-order mark and the CR of a file from Windows. */
static void parse_hash(u8 hash[BLAKE3_HASH_SIZE], char *text)
{
	const char *digits = skip_bom(text);

	if (!hex_decode(hash, digits, BLAKE3_HASH_SIZE) ||
	    digits[2 * BLAKE3_HASH_SIZE + strspn(digits + 2 * BLAKE3_HASH_SIZE, " \t\r\n")])
		die_usage(1, "the hash must be 64 hex digits, not '%s'", text);
}

static void set_arg(struct args *args, char letter, char *text)
{
	switch (letter) {
	case 'H':
		parse_hash(args->hash, text);
		break;
	case 'S':
	case 's':
		args->start = parse_bytes("start", text);
		break;
	case 'C':
	case 'c':
		args->count = parse_bytes("count", text);
		break;
	case 'I':
		args->input = text;
		break;
	case 'O':
		args->output = text;
		break;
	case 'b':
		args->outboard = text;
	}
}

static const struct command *find_command(const char *name)
{
	if (!name)
		die_usage(1, "no command given");
	for (size_t i = 0; i < countof(commands); i++)
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	die_usage(1, "unknown command '%s'", name);
}

static void parse_operands(const struct command *command, struct args *args, char **words)
{
	size_t n;

	args->files = words;
	for (n = 0; words[n] && command->operands[n] != '*'; n++) {
		if (!command->operands[n])
			die_usage(1, "extra operand '%s'", words[n]);
		set_arg(args, command->operands[n], words[n]);
	}
	if (n < command->min_operands)
		die_usage(1, "%s needs %s", command->name, operand_name(command->operands[n]));
}

int main(int argc, char **argv)
{
	struct args args = { .count = BLAKE3_DECODE_ALL };
	bool given[countof(options)] = {};
	const struct command *command;
	int letter, index;

	tool_init();
	while ((letter = getopt_long(argc, argv, "hV", options, &index)) != -1) {
		if (letter == 'h')
			exit_with_help(help);
		if (letter == 'V')
			exit_with_version();
		if (letter == '?')
			die_usage(1, NULL);
		if (given[index])
			die_usage(1, "--%s is given twice: a run takes one range and one outboard",
				  options[index].name);
		given[index] = true;
		set_arg(&args, letter, optarg);
	}
	command = find_command(argv[optind]);
	parse_operands(command, &args, argv + optind + 1);
	for (size_t i = 0; options[i].name; i++) {
		bool known = strchr(command->options, options[i].val);

		if (given[i] && !known)
			die_usage(1, "%s takes no --%s", command->name, options[i].name);
		if (!given[i] && known && command->options_required)
			die_usage(1, "%s needs --%s", command->name, options[i].name);
	}
	if (command->run != cmd_encode && args.outboard && !strcmp(args.outboard, "-") &&
	    (!args.input || !strcmp(args.input, "-")))
		die_usage(1, "INPUT and --outboard cannot both be standard input");

	return command->run(&args);
}
