// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The last step of build and sign: the manifest, the boot lines, and the commit. */
#include "actions.h"

/* A signature is of use only with this, so a line must leave room for it. */
#define REQUIRE_SIGNATURES	" dm_verity.require_signatures=1"

/* The kernel drops the rest of a longer line.  If @arch is NULL, take the worst. */
static size_t cmdline_limit(const char *arch)
{
	static const char *const roomy[] = {
		"x86", "arm64", "ppc", "s390", "mips", "loongarch",
	};

	for (size_t i = 0; arch && i < countof(roomy); i++)
		if (!strncasecmp(arch, roomy[i], strlen(roomy[i])))
			return 2048;
	return 1024;
}

static void check_length(const char *arch, const char *line)
{
	size_t limit = cmdline_limit(arch);
	size_t size = line ? strlen(line) + sizeof(REQUIRE_SIGNATURES) : 0;

	if (size <= limit)
		return;
	if (!arch)
		complain(0,
			 "if the image is not for 32-bit Arm or RISC-V, name its CPU, as in --arch=x86-64");
	die(EXIT_PARAMS, 0,
	    "the boot line needs %zu bytes, and the kernel keeps only %zu: sign with ECDSA on P-256, or with a certificate whose issuer has a shorter name",
	    size, limit);
}

void publish(const struct image *img, const struct disk_params *disk, struct output *manifest,
	     bool json)
{
	const char *arch = img->layout == APPENDED && !disk->arch ? NULL : disk_arch(disk);
	__autofree char *own = own_cmdline(img), *systemd = systemd_cmdline(img);
	struct json_object *description = describe_image(img);
	__autofree char *text = xasprintf("%s\n", json_format(description));

	check_length(arch, own);
	check_length(arch, systemd);
	json_object_put(description);
	output_write(manifest, text, strlen(text));
	if (json) {
		fputs(text, stdout);
	} else {
		print_header(img, true, false);
		if (own && !img->boot.usr)
			printf("Command line:   \t%s\n", own);
		if (systemd)
			printf("With systemd:   \t%s\n", systemd);
	}
	fflush(stdout);
	check_stdout();
	outputs_commit();
}
