// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An allocator that fails on request, and a crypto API that only takes note.
 */
#include <stdlib.h>

#include "kernel.h"

struct mock_kernel kernel;

void *kmalloc(size_t size, gfp_t gfp)
{
	bool failing = kernel.failures & 1;

	kernel.failures >>= 1;
	if (failing) {
		kernel.failed++;
		return NULL;
	}
	kernel.allocations++;
	return memset(malloc(size), 0x6b, size);
}

void kfree_sensitive(void *p)
{
	kernel.allocations -= !!p;
	free(p);
}

int crypto_register_shashes(struct shash_alg *algs, int count)
{
	expect(count == 3);
	kernel.algs = algs;
	return 0;
}

void crypto_unregister_shashes(struct shash_alg *algs, int count)
{
	kernel.algs = NULL;
}
