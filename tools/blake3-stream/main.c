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
	"       blake3-stream verify HASH INPUT --outboard=FILE\n"
	"       blake3-stream diff OUTBOARD OTHER [--size=BYTES [--size=BYTES]]\n"
	"       blake3-stream update HASH INPUT --outboard=FILE [--start=N --count=M]...\n"
	"                            [--before=FILE]\n"
	"\n"
	"Verify any part of a file against the whole's BLAKE3 hash, in bao's formats.\n"
	"\n"
	"  hash          print the BLAKE3 hash of each INPUT\n"
	"  encode        write INPUT with its hash tree, or the tree alone\n"
	"  decode        write the content, each byte only after it has verified\n"
	"  slice         cut from an encoding what proves one range\n"
	"  decode-slice  verify a slice, and write that range\n"
	"  verify        print the start and count of each range that is not right\n"
	"  diff          print the ranges in which two files differ, from their trees\n"
	"  update        mend the tree after edits, and print the new hash; HASH is the\n"
	"                old one.  The length may change.  If interrupted, run it again.\n"
	"                Without --before, the ranges must cover whole 1 KiB chunks,\n"
	"                or whole groups.\n"
	"\n"
	"      --outboard=FILE     the tree is in FILE, and INPUT is the plain content\n"
	"      --start=N           begin at byte N of the content\n"
	"      --count=M           take M bytes\n"
	"      --into=FILE         decode into FILE at the bytes' own position\n"
	"      --before=FILE       FILE has the old bytes of the ranges, and of a cut\n"
	"      --group-size=BYTES  the tree stops at groups of 1024 to 1048576 bytes\n"
	"      --format=bao|iroh   iroh's outboards have 16 KiB groups and no length\n"
	"      --size=BYTES        the length for those, if it is not that of INPUT\n"
	"      --json              print the ranges as JSON\n"
	"  -h, --help              print this text\n"
	"  -V, --version           print the version\n"
	"\n"
	"An INPUT or OUTPUT that is missing or - is standard input or output.\n"
	"\n"
	"Examples:\n"
	"  blake3-stream encode disk.img disk.bao\n"
	"  blake3-stream decode $(blake3-stream hash disk.img) disk.bao copy.img\n"
	"  blake3-stream slice 8192 4096 disk.bao part.slice\n"
	"\n"
	"Exit status: 1 if anything failed, is damaged or differs.\n";

static struct args args = {
	.ranges[0].count = BLAKE3_DECODE_ALL,
	.size = BLAKE3_UNKNOWN_LENGTH,
	.other_size = BLAKE3_UNKNOWN_LENGTH,
};

static const char *hash_text, *start_text, *count_text, *group_text, *size_text, *format = "bao";
static size_t nstarts, ncounts, nsizes;

static u64 parse_bytes(const char *what, const char *text)
{
	u64 value;

	if (!parse_u64(text, &value))
		die_usage(1, "the %s must be a decimal number of bytes below 2^64, not '%s'",
			  what, text);
	return value;
}

static struct blake3_range *next_range(size_t *n)
{
	if (*n == MAX_EDITS)
		die_usage(1, "a run takes at most %d ranges: join some of them", MAX_EDITS);
	return &args.ranges[(*n)++];
}

static void add_start(const struct setting *setting)
{
	next_range(&nstarts)->start = parse_bytes("start", start_text);
}

static void add_count(const struct setting *setting)
{
	next_range(&ncounts)->count = parse_bytes("count", count_text);
}

static void add_size(const struct setting *setting)
{
	args.other_size = parse_bytes("size", size_text);
	if (!nsizes++)
		args.size = args.other_size;
}

static const struct action {
	struct command command;
	int (*run)(const struct args *args);
} actions[] = {
	{ { "hash", "[INPUT]..." }, cmd_hash },
	{ { "encode", "INPUT [OUTPUT]" }, cmd_encode },
	{ { "decode", "HASH [INPUT [OUTPUT]]" }, cmd_decode },
	{ { "slice", "START COUNT [INPUT [OUTPUT]]" }, cmd_slice },
	{ { "decode-slice", "HASH START COUNT [INPUT [OUTPUT]]" }, cmd_decode_slice },
	{ { "verify", "HASH INPUT" }, cmd_verify },
	{ { "diff", "OUTBOARD OTHER" }, cmd_diff },
	{ { "update", "HASH INPUT" }, cmd_update },
};

static struct setting operands[] = {
	{ "HASH", .text = &hash_text },
	{ "START", .text = &start_text, .each = add_start },
	{ "COUNT", .text = &count_text, .each = add_count },
	{ "OUTBOARD", .text = &args.outboard },
	{ "OTHER", .text = &args.other },
	{ "INPUT", .text = &args.input },
	{ "OUTPUT", .text = &args.output },
	{}
};

#define WITH_A_TREE	"encode decode slice decode-slice verify diff update"

static struct setting options[] = {
	{ "outboard", .text = &args.outboard, .only = "encode decode slice verify update",
	  .needed_by = "verify update" },
	{ "start", .text = &start_text, .only = "decode update", .each = add_start,
	  .abbreviation = "s" },
	{ "count", .text = &count_text, .only = "decode update", .each = add_count },
	{ "into", .text = &args.into, .only = "decode decode-slice" },
	{ "group-size", .text = &group_text, .only = WITH_A_TREE },
	{ "format", .text = &format, .only = WITH_A_TREE },
	{ "before", .text = &args.before, .only = "update" },
	{ "size", .text = &size_text, .only = "decode slice verify diff update", .each = add_size },
	{ "json", .set = &args.json, .only = "verify diff" },
	{}
};

static const struct syntax syntax = { options, operands, help, .status = 1, .twice = "" };

static void check_ranges(bool updating)
{
	if (updating && nstarts != ncounts)
		die_usage(1, "update needs --count for each --start, and the other way round");
	if (!updating && MAX(nstarts, ncounts) > 1)
		die_usage(1, "--%s is given twice: only update takes several ranges",
			  nstarts > 1 ? "start" : "count");
	args.nranges = nstarts;
}

static void read_shape(bool needs_no_outboard)
{
	args.iroh = !strcmp(format, "iroh");
	if (!args.iroh && strcmp(format, "bao"))
		die_usage(1, "--format is bao or iroh");
	if (args.iroh && !args.outboard && !needs_no_outboard)
		die_usage(1,
			  "--format=iroh needs --outboard; for a combined encoding, give --group-size");
	if (!args.iroh && args.size != BLAKE3_UNKNOWN_LENGTH)
		die_usage(1, "--size needs --format=iroh, since other trees hold the length");

	args.group_size = group_text ? parse_bytes("group size", group_text) :
			  args.iroh ? IROH_GROUP_SIZE : BLAKE3_CHUNK_SIZE;
	if (!powerof2(args.group_size) || args.group_size < BLAKE3_CHUNK_SIZE ||
	    args.group_size > BLAKE3_MAX_GROUP_SIZE)
		die_usage(1, "--group-size is a power of two from 1024 to 1048576");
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
	check_ranges(action->run == cmd_update);
	if (nsizes > (action->run == cmd_diff ? 2 : 1))
		die_usage(1, "--size is given twice: only diff takes one for each outboard");
	read_shape(action->run == cmd_decode_slice);
	if (args.into && args.output)
		die_usage(1, "give either OUTPUT or --into");
	if (action->run != cmd_encode && args.outboard && !strcmp(args.outboard, "-") &&
	    (!args.input || !strcmp(args.input, "-")))
		die_usage(1, "INPUT and --outboard cannot both be standard input");

	return action->run(&args);
}
