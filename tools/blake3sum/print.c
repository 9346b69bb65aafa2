// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Printing sums. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sum.h"

static const char *const *pending;
static int status;

static struct item *next_name(void)
{
	struct item *item;

	if (!*pending)
		return NULL;
	item = xalloc(sizeof(*item));
	item->name = xasprintf("%s", *pending++);
	return item;
}

static void put_name(const char *name)
{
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

static void print_sum(const struct item *item)
{
	bool named = !opt.raw && !opt.no_names;

	if (item->err || item->failure) {
		complain(item->err, "%s%s%s", item->name, item->failure ? ": " : "",
			 item->failure ?: "");
		status = EXIT_FAILED;
		return;
	}

	if (named && strpbrk(item->name, "\\\n\r"))
		putchar('\\');
	if (named && opt.tag) {
		fputs("BLAKE3 (", stdout);
		put_name(item->name);
		fputs(") = ", stdout);
	}
	put_digest(item);
	if (named && !opt.tag) {
		fputs("  ", stdout);
		put_name(item->name);
	}
	if (!opt.raw)
		putchar('\n');
}

/* For the progress bar; 0 if it cannot be known. */
static u64 total_size(const char *const *names)
{
	struct stat st;
	u64 total = 0;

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
	pending = names;
	progress_start("hashing", isatty(STDERR_FILENO) ? total_size(names) : 0);
	hash_items(next_name, print_sum);
	progress_stop();
	return status;
}
