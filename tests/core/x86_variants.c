// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * x86_variants SIGNATURE kernel|process [ymm]: list the backends, best first, for
 * a CPU with AVX-512 and that CPUID signature.  With "ymm", the kernel has marked
 * it as one that slows down for zmm registers.  No emulator offers all these
 * CPUs, so the glue is built in with its questions redirected.
 */
#include <stdio.h>
#include <stdlib.h>

#include "lib/backend.h"

static u32 claimed;
static bool in_process, prefers_ymm;

#undef boot_cpu_has
#undef blake3_cpu_prefers_ymm
#undef BLAKE3_MAY_LOWER_CLOCK
#define boot_cpu_has(feature)		true
#define blake3_cpu_prefers_ymm()	prefers_ymm
#define BLAKE3_MAY_LOWER_CLOCK		in_process
#define blake3_cpu_signature()		claimed
#include "blake3_glue_x86.c"

int main(int argc, char *argv[])
{
	const struct blake3_backend *backend;
	unsigned int i;

	claimed = strtoul(argv[1], NULL, 16);
	in_process = !strcmp(argv[2], "process");
	prefers_ymm = argc > 3;
	for (i = 0; (backend = blake3_usable_backend(i)); i++)
		puts(backend->id);
	return 0;
}
