/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef SUM_H
#define SUM_H

#include "tool.h"

enum { EXIT_FAILED = 1, EXIT_USAGE };

/* Extendable output is made this many bytes at a time. */
#define OUTPUT_PIECE	(4 * KiB)

extern struct options {
	struct blake3_ctx start;	/* the mode, with no input */
	const char *algorithm;		/* the same for the kernel: a name, and a key or NULL */
	const void *key;
	size_t key_len;
	u64 length, seek, threads;
	bool check, kernel, no_names, raw, tag, quiet;
	const char *stdin_use;		/* what took standard input, if anything has */
} opt;

/* Fill in opt from the command line, and return the operands. */
char **read_settings(int argc, char **argv);

/* One file, from its name to its hash. */
struct item {
	char *name;		/* NULL for a bad line of a list, which keeps its turn */
	char *label;		/* --check: the name as the list has it, or the line's fault */
	u8 *expected;
	size_t expected_len;

	int err;
	const char *failure;	/* with or without @err */
	struct blake3_ctx ctx;
	u8 digest[BLAKE3_HASH_SIZE];	/* in place of @ctx, with --kernel */

	int fd;
	bool stream;
	u64 size, planned, hashed;
};

/* Hash all that @next gives, and pass each to @report in the same order. */
void hash_items(struct item *(*next)(void), void (*report)(const struct item *item));
void item_output(const struct item *item, u64 offset, u8 *out, size_t len);

/* These take a NULL-terminated list of names, and return the exit status. */
int print_sums(const char *const *names);
int check_lists(const char *const *names);

/* Fill in @item's name, label and expected digest; or return what is wrong. */
const char *parse_line(char *line, struct item *item);

#endif /* SUM_H */
