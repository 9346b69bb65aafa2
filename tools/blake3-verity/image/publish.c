// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The last step of build and sign: the manifest, the boot lines, and the commit. */
#include <stdlib.h>

#include "image.h"
#include "json.h"

/* A signature is of use only with this, so a line must leave room for it. */
#define REQUIRE_SIGNATURES	" dm_verity.require_signatures=1"

/* The kernel drops the rest of a longer line.  For a CPU that is not known, take the worst. */
static size_t cmdline_limit(const struct verity *v)
{
	static const char *const roomy[] = {
		"x86", "arm64", "ppc", "s390", "mips", "loongarch",
	};

	for (size_t i = 0; (v->boot.gpt || v->recipe.arch) && i < countof(roomy); i++)
		if (!strncasecmp(gpt_arch(&v->recipe), roomy[i], strlen(roomy[i])))
			return 2048;
	return 1024;
}

static void check_length(const struct verity *v, const char *line)
{
	size_t limit = cmdline_limit(v);
	size_t size = line ? strlen(line) + sizeof(REQUIRE_SIGNATURES) : 0;

	if (size <= limit)
		return;
	if (!v->boot.gpt && !v->recipe.arch)
		complain(0,
			 "if the image is not for 32-bit Arm or RISC-V, name its CPU, as in --arch=x86-64");
	die(EXIT_PARAMS, 0,
	    "the boot line needs %zu bytes, and the kernel keeps only %zu: sign with ECDSA on P-256, or with a certificate whose issuer has a shorter name",
	    size, limit);
}

void publish(const struct verity *v, struct output *manifest)
{
	char *own = own_cmdline(v, &v->boot), *systemd = systemd_cmdline(v, &v->boot), *text;
	struct json_object *description = describe_image(v);

	check_length(v, own);
	check_length(v, systemd);
	text = xasprintf("%s\n", json_format(description));
	json_object_put(description);
	output_write(manifest, text, strlen(text));
	if (v->json) {
		fputs(text, stdout);
	} else {
		print_header(v, true);
		if (own && !v->boot.usr)
			printf("Command line:   \t%s\n", own);
		if (systemd)
			printf("With systemd:   \t%s\n", systemd);
	}
	free(text);
	free(systemd);
	free(own);
	fflush(stdout);
	check_stdout();
	outputs_commit();
}
