/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel's hashes, through AF_ALG.  A program that uses these links libkcapi. */
#ifndef AFALG_H
#define AFALG_H

#include <kcapi.h>

#include "tool.h"

/* @key is NULL for none.  After any failure below, destroy the handle. */
int afalg_open(struct kcapi_handle **hash, const char *name, const void *key, size_t key_len);
int afalg_update(struct kcapi_handle *hash, const u8 *in, size_t len);
int afalg_final(struct kcapi_handle *hash, u8 out[BLAKE3_HASH_SIZE]);

/**
 * struct finding - the state of one thing that hashing in the kernel needs
 * @state: a word for programs, which does not change between versions
 * @detail: a sentence for people
 * @fix: what to type or do, or NULL if all is well
 * @cost: what the fix gives up, or NULL
 */
struct finding {
	const char *state, *detail, *fix, *cost;
};

/* The driver that the kernel picks for a hash, to be freed; NULL if it has none. */
char *kernel_driver(const char *name);
/* Whether this program may reach the hash @name.  It does not load the hash's module. */
struct finding afalg_probe(const char *name);
/* Whether libkcapi can ask the kernel about a hash. */
struct finding crypto_user_probe(void);
/* Open @name, or exit with status 1, the reason and the cure. */
struct kcapi_handle *afalg_require(const char *name, const void *key, size_t key_len);

#endif /* AFALG_H */
