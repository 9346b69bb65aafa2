// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Printing sums. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sum.h"

static int status;

static bool needs_escapes(const char *name)
{
	return !opt.zero && strpbrk(name, "\\\n\r");
}

static void put_name(const char *name)
{
	if (!needs_escapes(name)) {
		fputs(name, stdout);
		return;
	}
	for (; *name; name++) {
		if (strchr("\\\n\r", *name))
			putchar('\\');
		putchar(*name == '\n' ? 'n' : *name == '\r' ? 'r' : *name);
	}
}

static void put_digest(const struct item *item)
{
	char hex[2 * OUTPUT_PIECE + 1];
	u8 bytes[OUTPUT_PIECE];
	size_t len;

	for (u64 at = 0; at < opt.length; at += len) {
		len = MIN(opt.length - at, OUTPUT_PIECE);
		item_output(item, at, bytes, len);
		if (opt.raw)
			fwrite(bytes, 1, len, stdout);
		else
			fputs(hex_encode(hex, bytes, len), stdout);
		check_stdout();
	}
}

static void print_line(const struct item *item)
{
	bool named = !opt.raw && !opt.no_names;

	if (named && needs_escapes(item->name))
		putchar('\\');
	if (named && opt.tag) {
		fputs("BLAKE3 (", stdout);
		put_name(item->name);
		fputs(") = ", stdout);
	}
	put_digest(item);
	if (named && !opt.tag) {
		fputs(opt.binary ? " *" : "  ", stdout);
		put_name(item->name);
	}
	if (!opt.raw)
		putchar(opt.zero ? '\0' : '\n');
}

static void print_record(const struct item *item)
{
	struct item null = { .name = record_encode(item), .ctx = &opt.start };

	print_line(&null);
	free(null.name);
}

static void print_sum(const struct item *item)
{
	if (item->left_out)
		note_left_out(item->name, item->left_out);
	if (item->err || item->failure) {
		complain_of_item(item);
		if (opt.files_from && item->err == ENOENT)
			explain_missing(item->name, opt.files_from);
		status = EXIT_FAILED;
	} else if (!item->kind) {
		if (!item->left_out)
			print_line(item);
	} else if (!opt.no_names && !opt.zero) {
		/* An audit cannot read a list without names, or one whose lines end in NUL. */
		print_record(item);
	} else if (item->kind != KIND_FOLDER && item->kind != KIND_LOOP) {
		note_left_out(item->name, item->kind == KIND_LINK ? "it is a symbolic link" :
								    "it is a special file");
	}
}

/* For the progress bar; 0 if it cannot be known. */
static u64 total_size(const char *const *names)
{
	struct stat st;
	u64 total = 0;

	if (opt.recursive || opt.files_from)
		return 0;
	for (; *names; names++) {
		if (stat(*names, &st) || S_ISDIR(st.st_mode))
			continue;
		if (!S_ISREG(st.st_mode))
			return 0;
		total += st.st_size;
	}
	return total;
}

int print_sums(const char *const *names)
{
	names_start(names);
	progress_start("hashing", isatty(STDERR_FILENO) ? total_size(names) : 0);
	hash_items(names_next, print_sum);
	progress_stop();
	if (opt.files_from)
		lines_close();
	return status;
}
