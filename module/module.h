/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The steps of loading and unloading.
 */
#ifndef _BLAKE3_MODULE_H
#define _BLAKE3_MODULE_H

/*
 * Whether the shash is linked with the library.  A kernel tree may leave it out,
 * or build it as a module apart from a library that is built in.
 */
#if defined(BLAKE3_NO_SHASH) || defined(BLAKE3_SHASH_APART)
#define BLAKE3_WITH_SHASH	false
#else
#define BLAKE3_WITH_SHASH	true
#endif

int blake3_selftest(void);
int blake3_register_shashes(void);
void blake3_unregister_shashes(void);

#endif /* _BLAKE3_MODULE_H */
