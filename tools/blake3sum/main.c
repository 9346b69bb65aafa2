// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3sum: the command line.  It is b3sum's, with sha256sum's options and those for folders. */
#include "afalg.h"
#include "options.h"
#include "sum.h"

static const char doc[] =
"Print or check BLAKE3 checksums.  With no FILE or with -, read standard input.\n"
"\vExamples:\n"
"  blake3sum *.iso >B3SUMS\n"
"  blake3sum --check B3SUMS\n"
"  blake3sum -r backup >B3SUMS\n"
"  blake3sum --audit B3SUMS backup\n"
"  blake3sum --keyed backup.tar <secret.key\n"
"\n"
"Exit status: 1 if anything failed or differs, 2 for wrong usage.";

enum {
	BINARY = 'b', CHECK = 'c', DIRECTORY = 'C', LENGTH = 'l', RECURSIVE = 'r', TEXT = 't',
	WARN = 'w', ONE_FILE_SYSTEM = 'x', ZERO = 'z',
	KEYED = FIRST_LONG_KEY, DERIVE_KEY, SEEK, NUM_THREADS, NO_MMAP, KERNEL, FILES_FROM,
	NO_NAMES, RAW, TAG, CHECK_CUSTOM, QUIET, STATUS, STRICT, IGNORE_MISSING, AUDIT, JSON,
	EXCLUDE, FILES_ONLY, NR_KEYS
};

static const struct argp_option options[] = {
	{ "keyed", KEYED, .doc = "keyed mode, with a 32-byte key on standard input" },
	{ "derive-key", DERIVE_KEY, "CONTEXT", .doc = "key derivation mode" },
	{ "length", LENGTH, "LEN", .doc = "bytes of output, before hex encoding (32)" },
	{ "seek", SEEK, "OFFSET", .doc = "where in the output to start (0)" },
	{ "num-threads", NUM_THREADS, "NUM", .doc = "at most NUM threads (one for each CPU)" },
	{ "no-mmap", NO_MMAP, .doc = "use one thread, read in order, and map nothing" },
	{ "kernel", KERNEL, .doc = "let blake3.ko do the hashing, through AF_ALG" },
	{ "files-from", FILES_FROM, "FILE", .doc = "take more names from FILE, one a line" },
	{ "directory", DIRECTORY, "DIR", .doc = "find the files, but not the lists, from DIR" },
	{ .doc = "Printing:" },
	{ "no-names", NO_NAMES, .doc = "print the hashes alone" },
	{ "raw", RAW, .doc = "print bytes, not hex; one FILE only" },
	{ "tag", TAG, .doc = "print 'BLAKE3 (FILE) = HASH'" },
	{ "binary", BINARY, .doc = "print 'HASH *FILE'" },
	{ "text", TEXT, .doc = "undo --binary" },
	{ "zero", ZERO, .doc = "end lines with NUL, and do not escape names" },
	{ .doc = "Checking:" },
	{ "check", CHECK, .doc = "check the files that each FILE lists" },
	{ "check-custom", CHECK_CUSTOM,
	  .doc = "the same for a list made with --keyed, --derive-key or --length; repeat those" },
	{ "quiet", QUIET, .doc = "print only the failures" },
	{ "status", STATUS, .doc = "print nothing: see the exit status" },
	{ "ignore-missing", IGNORE_MISSING, .doc = "pass over files that do not exist" },
	{ "warn", WARN, .doc = "report malformed lines (the default)" },
	{ "strict", STRICT, .doc = "fail on malformed lines (the default)" },
	{ .doc = "Folders:" },
	{ "recursive", RECURSIVE, .doc = "list all that is in each folder (or in .)" },
	{ "audit", AUDIT, "LIST", .doc = "report changed, missing, new and moved files" },
	{ "json", JSON, .doc = "print the audit as JSON" },
	{ "files-only", FILES_ONLY, .doc = "only regular files, as b3sum needs" },
	{ "one-file-system", ONE_FILE_SYSTEM, .doc = "do not enter other file systems" },
	{ "exclude", EXCLUDE, "GLOB", .doc = "pass over what matches; may be repeated" },
	{}
};

struct options opt;

/* Each option's value: "" if it takes none, and NULL if it was not given. */
static const char *given[NR_KEYS];

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key == ARGP_KEY_ARG || key >= NR_KEYS)
		return ARGP_ERR_UNKNOWN;

	/* As in sha256sum, the last option of each of the first two sets counts. */
	if (key == BINARY || key == TEXT) {
		opt.binary = key == BINARY;
	} else if (key == QUIET || key == STATUS || key == WARN) {
		opt.quiet = key == QUIET;
		opt.status = key == STATUS;
	} else if (key == EXCLUDE) {
		const char *pattern = tidy_path(arg);

		words_add(&opt.excludes, pattern);
		if (!*pattern)
			die_usage(EXIT_USAGE, "--exclude needs a pattern, not '%s'", arg);
	} else if (given[key]) {
		die_usage(EXIT_USAGE, "--%s is given twice", option_name(options, key));
	}
	given[key] = arg ?: "";
	return 0;
}

static u64 read_u64(int option, u64 otherwise)
{
	const char *text = given[option];
	u64 value;

	if (!text)
		return otherwise;
	/* b3sum also takes -l=8 and +8. */
	text += *text == '=';
	text += *text == '+';
	if (!parse_u64(text, &value))
		die_usage(EXIT_USAGE, "--%s takes a whole number below 2^64, not '%s'",
			  option_name(options, option), given[option]);
	return value;
}

static void exclude(int a, int b, const char *advice)
{
	if (given[a] && given[b])
		die_usage(EXIT_USAGE, "--%s does not go with --%s%s", option_name(options, a),
			  option_name(options, b), advice);
}

static void need(int option, bool met, const char *what)
{
	if (given[option] && !met)
		die_usage(EXIT_USAGE, "--%s needs %s", option_name(options, option), what);
}

static void check_combinations(int files)
{
	static const int printing[] = { NO_NAMES, RAW, TAG, BINARY, TEXT, ZERO };
	int check = given[CHECK_CUSTOM] ? CHECK_CUSTOM : CHECK;

	exclude(KEYED, DERIVE_KEY, "");
	exclude(CHECK, KEYED, ": use --check-custom");
	exclude(CHECK, DERIVE_KEY, ": use --check-custom");
	exclude(CHECK, LENGTH, ": use --check-custom");
	for (size_t i = 0; i < countof(printing); i++) {
		exclude(check, printing[i], "");
		exclude(AUDIT, printing[i], "");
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
	need(STATUS, opt.check || opt.audit, "--check or --audit");
	need(WARN, opt.check || opt.audit, "--check or --audit");
	need(STRICT, opt.check || opt.audit, "--check or --audit");
	need(IGNORE_MISSING, opt.check, "--check");
	need(JSON, opt.audit, "--audit");
	need(ONE_FILE_SYSTEM, opt.recursive, "--recursive or --audit");
	need(EXCLUDE, opt.recursive, "--recursive or --audit");
	need(FILES_ONLY, opt.check || opt.recursive, "--check, --audit or --recursive");
	need(KEYED, files || opt.recursive || opt.files_from,
	     "a FILE, since standard input holds the key");
}

static void settle_options(int files)
{
	opt.check = given[CHECK] || given[CHECK_CUSTOM];
	opt.recursive = given[RECURSIVE] || given[AUDIT];
	opt.audit = given[AUDIT];
	opt.files_from = given[FILES_FROM];
	opt.kernel = given[KERNEL];
	opt.no_mmap = given[NO_MMAP];
	opt.no_names = given[NO_NAMES];
	opt.raw = given[RAW];
	opt.tag = given[TAG];
	opt.zero = given[ZERO];
	opt.ignore_missing = given[IGNORE_MISSING];
	opt.json = given[JSON];
	opt.one_file_system = given[ONE_FILE_SYSTEM];
	opt.files_only = given[FILES_ONLY];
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
	if (opt.check && !opt.length)
		die_usage(EXIT_USAGE, "--check-custom takes a --length of at least 1");
	if (opt.raw && files > 1)
		die(EXIT_FAILED, 0, "--raw takes only one FILE");
}

static void choose_mode(void)
{
	static u8 key[BLAKE3_KEY_SIZE + 1];

	if (given[KEYED]) {
		ssize_t len = read_full(STDIN_FILENO, key, sizeof(key));

		if (len < 0)
			die(EXIT_FAILED, len, "cannot read the key from standard input");
		if (len != BLAKE3_KEY_SIZE)
			die(EXIT_FAILED, 0,
			    "the key must be 32 raw bytes with no newline, but standard input has %s",
			    len < BLAKE3_KEY_SIZE ? "fewer" : "more");
		protect_input("/dev/stdin", NULL);
		refuse_input_as_stdout();
		opt.algorithm = "blake3-keyed";
		opt.key = key;
		opt.key_len = len;
		opt.stdin_use = "standard input holds the key";
		blake3_init_key(&opt.start, key);
	} else if (given[DERIVE_KEY]) {
		opt.algorithm = "blake3-derive-key";
		opt.key = given[DERIVE_KEY];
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

int main(int argc, char **argv)
{
	static const char *const standard_input[] = { "-", NULL };
	static const char *const this_folder[] = { ".", NULL };
	const struct argp argp = { options, parse_option, "[FILE]...", .doc = doc };
	const char *const *names;
	char **words;

	tool_init();
	argp_err_exit_status = EXIT_USAGE;
	words = parse_options(&argp, 0, argc, argv, NULL);
	settle_options(argv + argc - words);
	if (fstat(STDOUT_FILENO, &opt.output) || !S_ISREG(opt.output.st_mode))
		opt.output.st_mode = 0;
	choose_mode();
	change_directory(given[DIRECTORY]);
	if (opt.kernel)
		kcapi_md_destroy(afalg_require(opt.algorithm, opt.key, opt.key_len));

	names = (const char *const *)words;
	if (!*names && !opt.files_from)
		names = opt.recursive ? this_folder : standard_input;
	return finish(opt.audit ? audit_folders(names) :
		      opt.check ? check_lists(names) : print_sums(names));
}
