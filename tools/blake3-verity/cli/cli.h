/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The command line, and what is printed.
 *
 *   command.c	finds the action, reads its operands, and refuses what does not go with it
 *   options.c	has the options, and checks their values
 *   load.c	turns them into an image and the parameters for mapping it
 *   print.c	prints a volume's description
 *   report.c	prints the result of a check, and gives the verdict
 *
 * The folder builds on image/ and below.  Only it and the commands see the options, or write
 * to standard output.
 */
#ifndef CLI_H
#define CLI_H

#include "../image/image.h"
#include "options.h"

enum {
	OPT_HASH = 'h', OPT_SALT = 's', OPT_VERBOSE = 'v',
	OPT_FS = FIRST_LONG_KEY, OPT_ALL_ROOT, OPT_MKFS_OPTION, OPT_FEC, OPT_SIGN_KEY,
	OPT_SIGN_CERT, OPT_SIGN_PASS_FILE, OPT_GPT, OPT_SECTOR_SIZE, OPT_USR, OPT_ARCH,
	OPT_MANIFEST, OPT_CERT, OPT_UNAUTHENTICATED, OPT_UNSIGNED, OPT_SEED, OPT_IMAGE,
	OPT_UUID, OPT_FORMAT, OPT_DATA_BLOCK_SIZE, OPT_HASH_BLOCK_SIZE, OPT_DATA_BLOCKS,
	OPT_HASH_OFFSET, OPT_NO_SUPERBLOCK, OPT_FEC_DEVICE, OPT_FEC_OFFSET, OPT_FEC_ROOTS,
	OPT_ROOT_FILE, OPT_TARGET, OPT_IGNORE, OPT_RESTART, OPT_PANIC, OPT_ERRORS, OPT_ZERO_BLOCKS,
	OPT_AT_MOST_ONCE, OPT_TASKLETS, OPT_SIGNATURE, OPT_SHARED, OPT_READAHEAD, OPT_VERITYTAB,
	OPT_DM_MOD_CREATE, OPT_DATA_AS, OPT_HASH_AS, OPT_FEC_AS, OPT_DEFERRED, OPT_CANCEL,
	OPT_JSON, OPT_THREADS, OPT_DEBUG,
	ARG_DATA, ARG_HASH, ARG_ROOT, ARG_NAME, ARG_SOURCE, ARG_IMAGE, NR_KEYS
};

/* Sets of options.  Every action takes PARAMS, --num-threads, --debug, and those with a letter. */
#define OPT(name)	KEY_BIT(OPT_##name)
#define PARAMS		(OPT(UUID) | OPT(FORMAT) | OPT(DATA_BLOCK_SIZE) | OPT(HASH_BLOCK_SIZE) | \
			 OPT(FEC_ROOTS))
#define LAYOUT		(OPT(DATA_BLOCKS) | OPT(HASH_OFFSET) | OPT(NO_SUPERBLOCK) | \
			 OPT(FEC_DEVICE) | OPT(FEC_OFFSET))
/* An option that shapes a boot line also says that a manifest's line may have it. */
#define BOOTING		(OPT(TARGET) | OPT(IGNORE) | OPT(AT_MOST_ONCE))
#define SIGNING		(OPT(SIGN_KEY) | OPT(SIGN_CERT) | OPT(SIGN_PASS_FILE))

/* A command line, which does not change once it has been read. */
struct options {
	const struct action *action;
	char **argv;
	/* Each operand and each option's last value: "" if it takes none, or NULL if not given. */
	const char *given[NR_KEYS];
	struct words for_mkfs, seeds;
	struct credentials cred;
	struct params params;
	u64 hash_offset, fec_offset, fec_roots, sector_size, readahead;
	unsigned int flags;
	bool only_image;	/* an image with partitions is all that is named */
};

/* The traits of an action. */
enum {
	READS_VOLUME	= 1 << 0,	/* and so needs the salt from somewhere */
	WRITES_ROOT	= 1 << 1,	/* --root-hash-file is an output */
	TAKES_IMAGE	= 1 << 2,	/* an image with partitions can stand for its manifest */
	NEEDS_MANIFEST	= 1 << 3,
	MAKES_TABLE	= 1 << 4,	/* the options in BOOTING need no manifest */
	OPENS		= 1 << 5,	/* NAME may stand alone; the kernel checks signatures */
	SIGNS		= 1 << 6,	/* it rewrites the manifest, and attaches signatures */
	JSON_ERRORS	= 1 << 7,	/* --json prints an object on failure too */
};

struct action {
	const char *name, *usage;
	int fewest, fewest_with_manifest;
	int operands[5];	/* the key of each */
	void (*run)(const struct options *opt);
	u64 options;
	unsigned int traits;
};

/* command.c.  main() sets the table, which ends with an empty row. */
extern const struct action *actions;

const struct options *read_command(int argc, char **argv);
const struct options *read_open_command(const struct words *options, const char *data,
					const char *name, const char *hash, const char *root);

/* options.c, for command.c.  The parser's input is a struct options. */
extern const struct argp verity_argp;

const char *any_given(const struct options *opt, u64 set);
void read_values(struct options *opt);

/* What the devices are called where a table or a line of veritytab will be used. */
struct device_names {
	const char *data, *hash, *fec;
};

/* load.c.  A program has one image. */
struct image *new_image(const struct options *opt);
struct image *named_image(const struct options *opt);
struct image *open_image(const struct options *opt, int mode);
void choose_random_params(struct params *p, const struct options *opt);
struct device_names name_devices(const struct options *opt, const struct image *img,
				 const char *prefix);
struct map_params mapping_params(const struct options *opt, const struct image *img);

/* print.c */
void print_header(const struct image *img, bool with_root, bool json);

/* report.c */
/* Check a volume, or repair it too, and return only if it passes. */
void require_sound(struct image *img, bool repair);
/* From now on, a failure prints the JSON object of verify. */
void report_as_json(void);
/* Print that object now.  @error is NULL for success. */
void print_json_report(const char *error);

#endif /* CLI_H */
