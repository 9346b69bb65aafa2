// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3sum: b3sum's command line, with sha256sum's options and those for folders. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "sum.h"

static const char help[] =
"Usage: blake3sum [OPTION]... [FILE]...\n"
"Print or check BLAKE3 checksums.  With no FILE, or with -, read standard input.\n"
"\n"
"      --keyed               keyed mode, with a 32-byte key from standard input\n"
"      --derive-key=CONTEXT  key derivation mode\n"
"  -l, --length=LEN          bytes of output, before hex encoding (32)\n"
"      --seek=OFFSET         where in the output to start (0)\n"
"      --num-threads=NUM     at most NUM threads (one for each CPU)\n"
"      --no-mmap             use one thread, read in order, and map nothing\n"
"      --no-names            print the hashes alone\n"
"      --raw                 print bytes, not hex; one FILE only\n"
"      --tag                 print 'BLAKE3 (FILE) = HASH'\n"
"  -b, --binary              print 'HASH *FILE'; -t or --text undoes it\n"
"  -z, --zero                end lines with NUL, and do not escape names\n"
"  -c, --check               check the files that each FILE lists\n"
"      --check-custom        the same for a list that was made with --keyed,\n"
"                            --derive-key or --length, given here again\n"
"      --quiet               when checking, print only the failures\n"
"      --status              when checking, print nothing: see the exit status\n"
"      --ignore-missing      when checking, pass over files that do not exist\n"
"  -w, --warn, --strict      report and fail on malformed lines (the default)\n"
"  -r, --recursive           list all that is in each folder (or in .)\n"
"      --audit=LIST          report changed, missing, new and moved files there\n"
"      --json                print the audit as JSON\n"
"  -x, --one-file-system     do not enter other file systems\n"
"      --exclude=GLOB        pass over what matches, in folders; may be repeated\n"
"      --files-from=FILE     take more names from FILE, one a line\n"
"  -C, --directory=DIR       find the files, but not the lists, from DIR\n"
"      --kernel              let blake3.ko do the hashing, through AF_ALG\n"
"  -h, --help\n"
"  -V, --version\n"
"\n"
"Examples:\n"
"  blake3sum *.iso >B3SUMS\n"
"  blake3sum --check B3SUMS\n"
"  blake3sum -r backup >B3SUMS\n"
"  blake3sum --audit B3SUMS backup\n"
"  blake3sum --keyed backup.tar <secret.key\n"
"\n"
"Exit status: 1 if anything failed or differs, 2 for wrong usage.\n";

enum {
	KEYED, DERIVE_KEY, LENGTH, SEEK, NUM_THREADS, NO_MMAP, NO_NAMES, RAW, TAG, BINARY, TEXT,
	ZERO, CHECK, CHECK_CUSTOM, AUDIT, QUIET, STATUS, WARN, STRICT, IGNORE_MISSING, JSON,
	RECURSIVE, ONE_FILE_SYSTEM, EXCLUDE, FILES_FROM, DIRECTORY, KERNEL, NR_OPTIONS
};

static const char *values[NR_OPTIONS];

/* As in sha256sum, the last of --binary and --text counts. */
static void choose_marker(const struct setting *setting)
{
	opt.binary = setting->letter == 'b';
}

/* So does the last of --quiet, --status and --warn. */
static void choose_verbosity(const struct setting *setting)
{
	opt.quiet = setting->set == &opt.quiet;
	opt.status = setting->set == &opt.status;
}

static void add_exclude(const struct setting *setting)
{
	opt.excludes = xresize(opt.excludes, opt.nr_excludes + 1, sizeof(*opt.excludes));
	opt.excludes[opt.nr_excludes++] = tidy_path(*setting->text);
}

static struct setting options[NR_OPTIONS + 1] = {
	[KEYED]		= { .name = "keyed" },
	[DERIVE_KEY]	= { "derive-key", .text = &values[DERIVE_KEY], .abbreviation = "d" },
	[LENGTH]	= { "length", .text = &values[LENGTH], .letter = 'l' },
	[SEEK]		= { "seek", .text = &values[SEEK], .abbreviation = "s" },
	[NUM_THREADS]	= { "num-threads", .text = &values[NUM_THREADS] },
	[NO_MMAP]	= { "no-mmap", .set = &opt.no_mmap },
	[NO_NAMES]	= { "no-names", .set = &opt.no_names },
	[RAW]		= { "raw", .set = &opt.raw, .abbreviation = "r" },
	[TAG]		= { "tag", .set = &opt.tag, .abbreviation = "t" },
	[CHECK]		= { "check", .letter = 'c' },
	[CHECK_CUSTOM]	= { .name = "check-custom" },
	[BINARY]	= { "binary", .letter = 'b', .each = choose_marker },
	[TEXT]		= { "text", .letter = 't', .each = choose_marker },
	[ZERO]		= { "zero", .set = &opt.zero, .letter = 'z' },
	[AUDIT]		= { "audit", .text = &opt.audit },
	[QUIET]		= { "quiet", .set = &opt.quiet, .each = choose_verbosity },
	[STATUS]	= { "status", .set = &opt.status, .each = choose_verbosity },
	[WARN]		= { "warn", .letter = 'w', .each = choose_verbosity },
	[STRICT]	= { .name = "strict" },
	[IGNORE_MISSING] = { "ignore-missing", .set = &opt.ignore_missing },
	[JSON]		= { "json", .set = &opt.json },
	[RECURSIVE]	= { "recursive", .letter = 'r' },
	[ONE_FILE_SYSTEM] = { "one-file-system", .set = &opt.one_file_system, .letter = 'x' },
	[EXCLUDE]	= { "exclude", .text = &values[EXCLUDE], .each = add_exclude },
	[FILES_FROM]	= { "files-from", .text = &opt.files_from },
	[DIRECTORY]	= { "directory", .text = &values[DIRECTORY], .letter = 'C' },
	[KERNEL]	= { "kernel", .set = &opt.kernel },
};

static const struct syntax syntax = { options, .help = help, .status = EXIT_USAGE, .twice = "" };

static bool given(int option)
{
	return options[option].given;
}

static u64 read_u64(int option, u64 otherwise)
{
	const char *text = values[option];
	u64 value;

	if (!text)
		return otherwise;
	/* b3sum also takes -l=8 and +8. */
	text += *text == '=';
	text += *text == '+';
	if (!parse_u64(text, &value))
		die_usage(EXIT_USAGE, "--%s takes a whole number below 2^64, not '%s'",
			  options[option].name, values[option]);
	return value;
}

static void exclude(int a, int b, const char *advice)
{
	if (given(a) && given(b))
		die_usage(EXIT_USAGE, "--%s does not go with --%s%s", options[a].name,
			  options[b].name, advice);
}

static void need(int option, bool met, const char *what)
{
	if (given(option) && !met)
		die_usage(EXIT_USAGE, "--%s needs %s", options[option].name, what);
}

static void check_combinations(int files)
{
	int check = given(CHECK_CUSTOM) ? CHECK_CUSTOM : CHECK;

	opt.check = given(check);
	opt.recursive = given(RECURSIVE) || given(AUDIT);

	exclude(KEYED, DERIVE_KEY, "");
	for (int i = KEYED; i <= LENGTH; i++)
		exclude(CHECK, i, ": use --check-custom");
	for (int i = NO_NAMES; i <= ZERO; i++) {
		exclude(check, i, "");
		exclude(AUDIT, i, "");
	}
	exclude(check, AUDIT, "");
	exclude(check, RECURSIVE, ": use --audit");
	exclude(check, FILES_FROM, "");
	exclude(AUDIT, FILES_FROM, "");
	exclude(RAW, RECURSIVE, "");
	exclude(RAW, FILES_FROM, "");
	exclude(TAG, TEXT, "");
	exclude(JSON, STATUS, "");

	need(QUIET, opt.check || opt.recursive, "--check, --audit or --recursive");
	for (int i = STATUS; i <= STRICT; i++)
		need(i, opt.check || opt.audit, "--check or --audit");
	need(IGNORE_MISSING, opt.check, "--check");
	need(JSON, opt.audit, "--audit");
	need(ONE_FILE_SYSTEM, opt.recursive, "--recursive or --audit");
	need(EXCLUDE, opt.recursive, "--recursive or --audit");
	need(KEYED, files || opt.recursive || opt.files_from,
	     "a FILE, since standard input holds the key");
}

static void settle_options(int files)
{
	check_combinations(files);
	opt.length = read_u64(LENGTH, BLAKE3_HASH_SIZE);
	opt.seek = read_u64(SEEK, 0);
	opt.threads = read_u64(NUM_THREADS, 0);
	if (!opt.threads && !parse_u64(getenv("RAYON_NUM_THREADS") ?: "", &opt.threads))
		opt.threads = 0;
	if (opt.no_mmap)
		opt.threads = 1;

	if (opt.length > OUTPUT_PIECE && opt.length - 1 > UINT64_MAX - opt.seek)
		die_usage(EXIT_USAGE, "the output ends at 2^64 bytes: lower --seek or --length");
	if (opt.kernel && (opt.seek > BLAKE3_HASH_SIZE || opt.length > BLAKE3_HASH_SIZE - opt.seek))
		die_usage(EXIT_USAGE, "--kernel gives only the first 32 bytes of output");
	if (opt.audit && (!opt.length || opt.length > OUTPUT_PIECE))
		die_usage(EXIT_USAGE, "--audit takes a --length from 1 to 4096");
	if (opt.raw && files > 1)
		die(EXIT_FAILED, 0, "--raw takes only one FILE");
}

static void choose_mode(void)
{
	static u8 key[BLAKE3_KEY_SIZE + 1];

	if (given(KEYED)) {
		ssize_t len = read_full(STDIN_FILENO, key, sizeof(key));

		if (len < 0)
			die(EXIT_FAILED, len, "cannot read the key from standard input");
		if (len != BLAKE3_KEY_SIZE)
			die(EXIT_FAILED, 0,
			    "the key must be 32 raw bytes with no newline, but standard input has %s",
			    len < BLAKE3_KEY_SIZE ? "fewer" : "more");
		opt.algorithm = "blake3-keyed";
		opt.key = key;
		opt.key_len = len;
		opt.stdin_use = "standard input holds the key";
		blake3_init_key(&opt.start, key);
	} else if (given(DERIVE_KEY)) {
		opt.algorithm = "blake3-derive-key";
		opt.key = values[DERIVE_KEY];
		opt.key_len = strlen(opt.key);
		blake3_init_derive_key(&opt.start, opt.key, opt.key_len);
	} else {
		opt.algorithm = "blake3";
		blake3_init(&opt.start);
	}
}

static void change_directory(const char *folder)
{
	opt.home = folder ? open(".", O_PATH) : AT_FDCWD;
	if (folder && (opt.home < 0 || chdir(folder)))
		die(EXIT_FAILED, errno, "cannot go to %s", folder);
}

char **read_settings(int argc, char **argv)
{
	char **words = read_options(&syntax, argc, argv);

	settle_options(argv + argc - words);
	choose_mode();
	change_directory(values[DIRECTORY]);
	return words;
}
