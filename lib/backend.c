// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The choice of a backend.
 */
#include "lib/backend.h"

const struct blake3_backend blake3_generic = {
#ifndef BLAKE3_MAINLINE
	.name		= "generic",
	.id		= "generic",
#endif
	.lanes		= 16,
	.simd_lanes	= BLAKE3_NO_SIMD,
};

/* Valid from the start, for built-in callers that come before our initcall. */
const struct blake3_backend *blake3_active __read_mostly = &blake3_generic;

#ifndef BLAKE3_MAINLINE
/* The @index'th best backend that can run here, or NULL.  Generic is last. */
const struct blake3_backend *blake3_usable_backend(unsigned int index)
{
	const struct blake3_backend *backend = blake3_arch_backend(index);

	if (!backend && (!index || blake3_arch_backend(index - 1)))
		return &blake3_generic;
	return backend;
}

BLAKE3_EXPORT_FOR_TESTS(blake3_usable_backend);

/*
 * Switch to the best backend that has @id as its name or id, or to the best of
 * all if @id is NULL or empty.  Hashes in progress are not disturbed.
 */
int blake3_select_backend(const char *id)
{
	const struct blake3_backend *backend;
	unsigned int i;

	for (i = 0; (backend = blake3_usable_backend(i)); i++) {
		if (!id || !*id || !strcmp(id, backend->name) ||
		    !strcmp(id, backend->id)) {
			WRITE_ONCE(blake3_active, backend);
			return 0;
		}
	}
	return -ENODEV;
}

BLAKE3_EXPORT_FOR_TESTS(blake3_select_backend);

const char *blake3_backend(void)
{
	return READ_ONCE(blake3_active)->name;
}
EXPORT_SYMBOL_GPL(blake3_backend);
#endif /* !BLAKE3_MAINLINE */
