/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Hashing in a copy of the state, which lives on the stack.
 */
#ifndef _BLAKE3_FINUP_H
#define _BLAKE3_FINUP_H

#include "lib/tree.h"

void blake3_tree_update(struct blake3_tree *tree, const u8 *in, size_t len);
void blake3_tree_finup(const struct blake3_tree *prefix, const u8 *in,
		       size_t len, u8 out[BLAKE3_HASH_SIZE]);

#endif /* _BLAKE3_FINUP_H */
