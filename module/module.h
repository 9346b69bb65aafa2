/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The steps of loading and unloading.
 */
#ifndef _BLAKE3_MODULE_H
#define _BLAKE3_MODULE_H

int blake3_selftest(void);
int blake3_register_shashes(void);
void blake3_unregister_shashes(void);

#endif /* _BLAKE3_MODULE_H */
