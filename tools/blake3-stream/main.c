// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-stream: the command line. */
#include <string.h>

#include "options.h"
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

static struct args args;
static const char *hash_text, *start_text, *count_text;

static const struct action {
	struct command command;
	int (*run)(const struct args *args);
} actions[] = {
	{ { "hash", "[INPUT]..." }, cmd_hash },
	{ { "encode", "INPUT [OUTPUT]" }, cmd_encode },
	{ { "decode", "HASH [INPUT [OUTPUT]]" }, cmd_decode },
	{ { "slice", "START COUNT [INPUT [OUTPUT]]" }, cmd_slice },
	{ { "decode-slice", "HASH START COUNT [INPUT [OUTPUT]]" }, cmd_decode_slice },
	{ { "update", "HASH INPUT" }, cmd_update },
};

static struct setting operands[] = {
	{ "HASH", .text = &hash_text },
	{ "START", .text = &start_text },
	{ "COUNT", .text = &count_text },
	{ "INPUT", .text = &args.input },
	{ "OUTPUT", .text = &args.output },
	{}
};

static struct setting options[] = {
	{ "outboard", .text = &args.outboard, .only = "encode decode slice update",
	  .needed_by = "update" },
	{ "start", .text = &start_text, .only = "decode update", .needed_by = "update" },
	{ "count", .text = &count_text, .only = "decode update", .needed_by = "update" },
	{}
};

static const struct syntax syntax = {
	options, operands, help, .status = 1, .twice = ": a run takes one range and one outboard",
};

static u64 parse_bytes(const char *what, const char *text)
{
	u64 value;

	if (!parse_u64(text, &value))
		die_usage(1, "the %s must be a decimal number of bytes below 2^64, not '%s'",
			  what, text);
	return value;
}

/* "$(cat file)" keeps the byte-order mark and the CR of a file from Windows. */
static void parse_hash(u8 hash[BLAKE3_HASH_SIZE], const char *text)
{
	const char *digits = skip_bom((char *)text);

	if (!hex_decode(hash, digits, BLAKE3_HASH_SIZE) ||
	    digits[2 * BLAKE3_HASH_SIZE + strspn(digits + 2 * BLAKE3_HASH_SIZE, " \t\r\n")])
		die_usage(1, "the hash must be 64 hex digits, not '%s'", text);
}

int main(int argc, char **argv)
{
	const struct action *action;
	char **words;

	tool_init();
	words = read_options(&syntax, argc, argv);
	action = read_command(&syntax, words, actions, countof(actions), sizeof(*actions));
	args.files = words + 1;
	if (hash_text)
		parse_hash(args.hash, hash_text);
	args.start = start_text ? parse_bytes("start", start_text) : 0;
	args.count = count_text ? parse_bytes("count", count_text) : BLAKE3_DECODE_ALL;
	if (action->run != cmd_encode && args.outboard && !strcmp(args.outboard, "-") &&
	    (!args.input || !strcmp(args.input, "-")))
		die_usage(1, "INPUT and --outboard cannot both be standard input");

	return action->run(&args);
}
