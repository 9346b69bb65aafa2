// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-stream: the command line. */
#include "options.h"
#include "stream.h"

static const char usage[] =
"hash [INPUT]...\n"
"encode INPUT (OUTPUT | --outboard=FILE)\n"
"decode HASH [INPUT [OUTPUT]]\n"
"slice START COUNT [INPUT [OUTPUT]]\n"
"decode-slice HASH START COUNT [INPUT [OUTPUT]]\n"
"verify HASH INPUT --outboard=FILE\n"
"diff OUTBOARD OTHER\n"
"update HASH INPUT --outboard=FILE";

static const char doc[] =
"Verify any part of a file against the whole's BLAKE3 hash, in bao's formats.\n"
"\n"
"  hash          print the BLAKE3 hash of each INPUT\n"
"  encode        write INPUT with its hash tree, or the tree alone\n"
"  decode        write the content, each byte only after it has verified\n"
"  slice         cut from an encoding what proves one range\n"
"  decode-slice  verify a slice, and write that range\n"
"  verify        print the start and count of each range that is not right\n"
"  diff          print the ranges in which two files differ, from their trees\n"
"  update        rewrite the tree after edits, and print the new hash; HASH is\n"
"                the old one.  Give --start and --count for each edit.  Without\n"
"                --before, they must cover whole 1 KiB chunks, or whole groups.\n"
"                The length may change.  If interrupted, run it again.\n"
"\vAn INPUT or OUTPUT that is missing or - is standard input or output.\n"
"\n"
"Examples:\n"
"  blake3-stream encode disk.img disk.bao\n"
"  blake3-stream decode $(blake3-stream hash disk.img) disk.bao copy.img\n"
"  blake3-stream slice 8192 4096 disk.bao part.slice\n"
"\n"
"Exit status: 1 if anything failed, is damaged or differs.";

enum {
	OUTBOARD = FIRST_LONG_KEY, START, COUNT, INTO, BEFORE, GROUP_SIZE, FORMAT, SIZE, JSON,
	NR_KEYS
};

static const struct argp_option options[] = {
	{ "outboard", OUTBOARD, "FILE", .doc = "the tree is in FILE, and INPUT is plain content" },
	{ "start", START, "N", .doc = "begin at byte N of the content" },
	{ "count", COUNT, "M", .doc = "take M bytes" },
	{ "into", INTO, "FILE", .doc = "decode into FILE at the bytes' own position" },
	{ "before", BEFORE, "FILE", .doc = "the old bytes of the ranges, and of a cut" },
	{ "group-size", GROUP_SIZE, "BYTES", .doc = "the tree stops at groups of 1 KiB to 1 MiB" },
	{ "format", FORMAT, "bao|iroh", .doc = "iroh's outboards have 16 KiB groups, no length" },
	{ "size", SIZE, "BYTES", .doc = "the length for iroh, if it is not that of INPUT" },
	{ "json", JSON, .doc = "print the ranges as JSON" },
	{}
};

static struct args args = {
	.ranges[0].count = BLAKE3_DECODE_ALL,
	.size = BLAKE3_UNKNOWN_LENGTH,
	.other_size = BLAKE3_UNKNOWN_LENGTH,
};

/* Each option's value: "" if it takes none, and NULL if it was not given. */
static const char *given[NR_KEYS];
static const char *hash_text, *start_text, *count_text;
static size_t nstarts, ncounts, nsizes;

#define SHAPE	(KEY_BIT(GROUP_SIZE) | KEY_BIT(FORMAT))
#define TREE	(SHAPE | KEY_BIT(OUTBOARD) | KEY_BIT(SIZE))
#define RANGE	(KEY_BIT(START) | KEY_BIT(COUNT))

static const struct command {
	const char *name;
	int (*run)(const struct args *args);
	u64 options;
	const char *needs;		/* the operands that cannot be left out */
	int fewest;			/* and their number */
	const char **operands[6];	/* where each is stored */
} commands[] = {
	{ "hash", cmd_hash, 0, "", 0, {} },
	{ "encode", cmd_encode, SHAPE | KEY_BIT(OUTBOARD),
	  "INPUT", 1, { &args.input, &args.output } },
	{ "decode", cmd_decode, TREE | RANGE | KEY_BIT(INTO),
	  "HASH", 1, { &hash_text, &args.input, &args.output } },
	{ "slice", cmd_slice, TREE,
	  "START COUNT", 2, { &start_text, &count_text, &args.input, &args.output } },
	{ "decode-slice", cmd_decode_slice, SHAPE | KEY_BIT(INTO), "HASH START COUNT", 3,
	  { &hash_text, &start_text, &count_text, &args.input, &args.output } },
	{ "verify", cmd_verify, TREE | KEY_BIT(JSON),
	  "HASH INPUT", 2, { &hash_text, &args.input } },
	{ "diff", cmd_diff, SHAPE | KEY_BIT(SIZE) | KEY_BIT(JSON),
	  "OUTBOARD OTHER", 2, { &args.outboard, &args.other } },
	{ "update", cmd_update, TREE | RANGE | KEY_BIT(BEFORE),
	  "HASH INPUT", 2, { &hash_text, &args.input } },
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

static struct blake3_range *next_range(size_t *n)
{
	if (*n == MAX_EDITS)
		die_usage(1, "a run takes at most %d ranges: join some of them", MAX_EDITS);
	return &args.ranges[(*n)++];
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key < FIRST_LONG_KEY || key >= NR_KEYS)
		return ARGP_ERR_UNKNOWN;

	if (key == START) {
		next_range(&nstarts)->start = parse_bytes("start", arg);
	} else if (key == COUNT) {
		next_range(&ncounts)->count = parse_bytes("count", arg);
	} else if (key == SIZE) {
		args.other_size = parse_bytes("size", arg);
		if (args.other_size > INT64_MAX)
			die_usage(1, "the size must be below 2^63, as that of every file is");
		if (!nsizes++)
			args.size = args.other_size;
	} else if (arg && !*arg) {
		die_usage(1, "--%s is empty", option_name(options, key));
	} else if (given[key]) {
		die_usage(1, "--%s is given twice", option_name(options, key));
	}
	given[key] = arg ?: "";
	return 0;
}

static const struct command *find_command(const char *name)
{
	if (!name)
		die_usage(1, "no command given");
	for (size_t i = 0; i < countof(commands); i++)
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	die_usage(1, "unknown command '%s'", name);
}

static void read_options(const struct command *command)
{
	for (int key = FIRST_LONG_KEY; key < NR_KEYS; key++)
		if (given[key] && !(command->options & KEY_BIT(key)))
			die_usage(1, "%s takes no --%s", command->name, option_name(options, key));
	if (!given[OUTBOARD] && (command->run == cmd_verify || command->run == cmd_update))
		die_usage(1, "%s needs --outboard", command->name);
	args.outboard = given[OUTBOARD];
	args.into = given[INTO];
	args.before = given[BEFORE];
	args.json = given[JSON];
}

static void read_operands(const struct command *command, char **words)
{
	int n;

	for (n = 0; words[n] && command->operands[n]; n++)
		*command->operands[n] = words[n];
	if (n < command->fewest)
		die_usage(1, "%s needs %s", command->name, command->needs);
	if (words[n] && command->run != cmd_hash)
		die_usage(1, "extra operand '%s'", words[n]);

	args.files = words;
	if (hash_text)
		parse_hash(args.hash, hash_text);
	if (start_text) {
		next_range(&nstarts)->start = parse_bytes("start", start_text);
		next_range(&ncounts)->count = parse_bytes("count", count_text);
	}
}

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
	const char *format = given[FORMAT] ?: "bao", *group_text = given[GROUP_SIZE];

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

int main(int argc, char **argv)
{
	const struct argp argp = { options, parse_option, usage, .doc = doc };
	const struct command *command;
	char **words;

	tool_init();
	argp_err_exit_status = 1;
	words = parse_options(&argp, 0, argc, argv, NULL);
	command = find_command(words[0]);
	read_options(command);
	read_operands(command, words + 1);
	check_ranges(command->run == cmd_update);
	if (nsizes > (command->run == cmd_diff ? 2 : 1))
		die_usage(1, "--size is given twice: only diff takes one for each outboard");
	read_shape(command->run == cmd_decode_slice);
	if (args.into && args.output)
		die_usage(1, "give either OUTPUT or --into");
	if (!strcmp((command->run == cmd_update ? args.outboard : args.into) ?: "", "-"))
		die_usage(1, "--%s changes a file in place, so it cannot be -: name a file, or ./-",
			  args.into ? "into" : "outboard");

	return command->run(&args);
}
