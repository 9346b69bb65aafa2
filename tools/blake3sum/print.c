// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Printing sums. */
#include "sum.h"

static int status;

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
	bool as_it_is = opt.zero || !strpbrk(item->name, "\\\n\r");
	__autofree char *escaped = as_it_is ? NULL : escape_path(item->name, false);

	if (named && escaped)
		putchar('\\');
	if (named && opt.tag)
		printf("BLAKE3 (%s) = ", escaped ?: item->name);
	put_digest(item);
	if (named && !opt.tag)
		printf(" %c%s", opt.binary ? '*' : ' ', escaped ?: item->name);
	if (!opt.raw)
		putchar(opt.zero ? '\0' : '\n');
}

static void print_sum(struct item *item)
{
	if (item->err || item->failure) {
		complain_of_item(item);
		if (opt.files_from && item->err == ENOENT)
			explain_missing(item->name, opt.files_from);
		status = EXIT_FAILED;
	} else if (item->kind) {
		record_print(item);
	} else if (!item->left_out) {
		print_line(item);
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
