// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The kernel command lines that boot an image which build has made. */
#include <stdarg.h>
#include <stdlib.h>

#include "verity.h"

/* Add to *@text, which may be NULL.  @separator goes between the old and the new. */
static __printf(3, 4) void append(char **text, const char *separator, const char *fmt, ...)
{
	char *old = *text, *more;
	va_list args;

	va_start(args, fmt);
	if (vasprintf(&more, fmt, args) < 0)
		die(EXIT_MEMORY, 0, "out of memory");
	va_end(args);
	*text = xasprintf("%s%s%s", old ?: "", old ? separator : "", more);
	free(old);
	free(more);
}

/* systemd spells these as we do.  Return NULL if there are none. */
static char *common_options(const struct verity *v, const char *hash_device)
{
	char *options = NULL, *base64;

	for (int i = 0; i < NR_FLAGS; i++)
		if (v->flags & 1 << i)
			append(&options, ",", "%s", flag_names[i]);
	for (char *c = options; c && (c = strchr(c, '_'));)
		*c = '-';

	if (v->hash_offset)
		append(&options, ",", "hash-offset=%" PRIu64, v->hash_offset);
	if (v->fec.path)
		append(&options, ",", "fec-device=%s,fec-offset=%" PRIu64 ",fec-roots=%" PRIu64,
		       hash_device, v->fec_offset, v->fec_roots);
	if (v->signature.size) {
		base64 = signature_encode(&v->signature);
		append(&options, ",", "root-hash-signature=base64:%s", base64);
		free(base64);
	}
	return options;
}

/* For our initramfs hooks, which open only a root. */
char *own_cmdline(const struct verity *v)
{
	char hex[2 * DIGEST_SIZE + 1], *line = NULL, *data, *hash = NULL, *options;

	if (v->recipe.usr)
		return NULL;
	data = v->recipe.gpt ? partition_name(v, BY_PARTUUID, DATA_PARTITION) :
			       xasprintf("%s", v->data_as ?: "PARTLABEL=root");
	append(&line, " ", "root=/dev/mapper/root ro blake3-verity.data=%s", data);
	if (v->recipe.gpt) {
		hash = partition_name(v, BY_PARTUUID, HASH_PARTITION);
		append(&line, " ", "blake3-verity.hash=%s", hash);
	}
	append(&line, " ", "blake3-verity.roothash=%s", hex_encode(hex, v->root, DIGEST_SIZE));

	options = common_options(v, hash ?: data);
	if (strcmp(v->target, STOCK_TARGET))
		append(&options, ",", "target=%s", v->target);
	if (options)
		append(&line, " ", "blake3-verity.options=%s", options);
	free(options);
	free(hash);
	free(data);
	return line;
}

/* systemd needs partitions, and knows only the kernel's own target. */
char *systemd_cmdline(const struct verity *v)
{
	const char *name = v->recipe.usr ? "usr" : "root";
	char hex[2 * DIGEST_SIZE + 1], *line = NULL, *hash, *options;

	if (!v->recipe.gpt)
		return NULL;
	hash = partition_name(v, BY_UDEV_LINK, HASH_PARTITION);
	options = common_options(v, hash);
	append(&line, " ", "%shash=%s", name, hex_encode(hex, v->root, DIGEST_SIZE));
	if (options)
		append(&line, " ", "systemd.verity_%s_options=%s", name, options);
	free(options);
	free(hash);
	return line;
}
