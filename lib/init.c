// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Choose the backend when the library is loaded, before any thread can call it.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

#include "lib/backend.h"

static void __attribute__((constructor)) blake3_lib_init(void)
{
	const char *wanted = secure_getenv("BLAKE3_BACKEND");
	const struct blake3_backend *backend;
	unsigned int i;

	if (!blake3_select_backend(wanted))
		return;

	/* No call can fail, and every backend gives the same results. */
	blake3_select_backend(NULL);
	fprintf(stderr, "libkblake3: ignoring BLAKE3_BACKEND=%s; this CPU can run:", wanted);
	for (i = 0; (backend = blake3_usable_backend(i)); i++)
		fprintf(stderr, " %s", backend->id);
	fputc('\n', stderr);
}
