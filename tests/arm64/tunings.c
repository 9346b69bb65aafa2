// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * List the backends, best first, for the MIDR_EL1 given or else for this CPU.
 * QEMU knows few cores, so the glue is built in with its questions redirected.
 */
#include <stdio.h>
#include <stdlib.h>

/* A file for each CPU, in the working directory, stands in for sysfs. */
#define BLAKE3_MIDR_FILE "midr%ld"

#include "lib/backend.h"

static u32 claimed;

static u32 real_midr(void)
{
	return read_cpuid_id();
}

#define read_cpuid_id() claimed
#include "arm64/blake3_glue.c"

int main(int argc, char *argv[])
{
	const struct blake3_backend *backend;
	unsigned int i;

	claimed = argc > 1 ? strtoul(argv[1], NULL, 16) : real_midr();
	printf("%08x\n", claimed);
	for (i = 0; (backend = blake3_usable_backend(i)); i++)
		puts(backend->id);
	return 0;
}
