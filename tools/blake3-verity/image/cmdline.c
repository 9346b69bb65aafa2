// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The kernel command lines that boot an image which build has made. */
#include "image.h"

#define DATA_PARAMETER	"blake3-verity.data="
/* With these, initramfs-tools and dracut reboot rather than offer a shell, and never resume. */
#define SAFEGUARDS	"panic=10 rd.shell=0 rd.emergency=reboot noresume"

/* The options that set @flags, as we and systemd spell them.  Return NULL if there are none. */
char *flag_options(unsigned int flags, const char *separator)
{
	char *options = NULL;

	for (int i = 0; i < NR_FLAGS; i++)
		if (flags & 1 << i)
			append(&options, separator, "%s", flag_names[i]);
	for (char *c = options; c && (c = strchr(c, '_'));)
		*c = '-';
	return options;
}

/* The options with which we and systemd open the image, or NULL if it needs none. */
char *open_options(const struct image *img, const char *hash_device, bool with_signature)
{
	char *options = flag_options(img->boot.flags, ",");
	__autofree char *base64 = signature_encode(&img->signature);
	const struct volume *v = &img->volume;

	if (v->hash_offset)
		append(&options, ",", "hash-offset=%" PRIu64, v->hash_offset);
	if (v->fec.path)
		append(&options, ",", "fec-device=%s,fec-offset=%" PRIu64 ",fec-roots=%" PRIu64,
		       hash_device, v->fec_offset, v->fec_roots);
	if (img->signature.size && with_signature)
		append(&options, ",", "root-hash-signature=base64:%s", base64);
	return options;
}

/*
 * These come before the long options, so that a line which is cut short still has them.
 * "gpt" lets the kernel use the backup of a partition table that a power cut has torn.
 */
static void add_safeguards(char **line, const struct image *img)
{
	if (!img->boot.no_safeguards)
		append(line, " ", SAFEGUARDS "%s", img->layout == APPENDED ? "" : " gpt");
}

/* For systemd, which needs partitions. */
char *systemd_cmdline(const struct image *img)
{
	const char *name = img->boot.usr ? "usr" : "root";
	const u8 *root = img->volume.root;
	__autofree char *hash = partition_name(root, BY_UDEV_LINK, HASH_PARTITION);
	__autofree char *options = open_options(img, hash, true);
	char *line = NULL;

	if (img->layout == APPENDED || img->boot.none)
		return NULL;
	append(&line, " ", "%shash=%s", name, digest_hex(root));
	add_safeguards(&line, img);
	if (options)
		append(&line, " ", "systemd.verity_%s_options=%s", name, options);
	return line;
}

/* For our initramfs hooks.  They open only a root, and leave /usr to systemd. */
char *own_cmdline(const struct image *img)
{
	__autofree char *data = NULL, *hash = NULL, *options = NULL;
	char *line = NULL;
	const struct boot *boot = &img->boot;
	const u8 *root = img->volume.root;
	bool gpt = img->layout != APPENDED;

	if (boot->usr || boot->none)
		return systemd_cmdline(img);
	data = gpt ? partition_name(root, BY_PARTUUID, DATA_PARTITION) :
		     xasprintf("%s", boot->device ?: "PARTLABEL=root");
	append(&line, " ", "root=/dev/mapper/root ro " DATA_PARAMETER "%s", data);
	if (gpt) {
		hash = partition_name(root, BY_PARTUUID, HASH_PARTITION);
		append(&line, " ", "blake3-verity.hash=%s", hash);
	}
	append(&line, " ", "blake3-verity.roothash=%s", digest_hex(root));
	add_safeguards(&line, img);

	options = open_options(img, hash ?: data, true);
	if (boot->target)
		append(&options, ",", "target=%s", boot->target);
	if (options)
		append(&line, " ", "blake3-verity.options=%s", options);
	return line;
}

/* Nothing in the name may end its word, or make a shell or systemd take in the next one. */
const char *cmdline_device(const char *name)
{
	if (strpbrk(name, "'`$"))
		die(EXIT_PARAMS, 0,
		    "%s cannot stand in a kernel command line: give --data-as a name with no quotes or dollar signs",
		    name);
	return table_field(name, "--data-as");
}

/*
 * Guess the choices that would give @line, which may be NULL.  The guess proves nothing:
 * the caller makes the line again from it, and compares.
 */
void cmdline_guess(struct image *img, const char *line)
{
	struct boot *boot = &img->boot;
	const char *device, *options;

	boot->none = !line;
	if (!line)
		return;
	device = strstr(line, DATA_PARAMETER);
	options = strstr(strstr(line, "hash=") ?: "", "options=") ?: "";
	boot->usr = strstr(line, "usrhash=") == line;
	boot->no_safeguards = !strstr(line, SAFEGUARDS);
	if (device && img->layout == APPENDED) {
		device += strlen(DATA_PARAMETER);
		boot->device = xasprintf("%.*s", (int)strcspn(device, " '`$"), device);
		table_field(boot->device, "--data-as");
	}
	boot->target = strstr(options, "target=" BATCHING_TARGET) ? BATCHING_TARGET :
		       strstr(options, "target=" STOCK_TARGET) ? STOCK_TARGET : NULL;
	for (int i = 0; i < NR_BOOT_FLAGS; i++) {
		__autofree char *name = flag_options(1 << i, "");

		boot->flags |= !!strstr(options, name) << i;
	}
}
