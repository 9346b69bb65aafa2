/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PROVIDER_H
#define PROVIDER_H

#include <openssl/core_dispatch.h>

#define DISPATCH(id, function)	{ (id), (void (*)(void))(function) }

/* BLAKE3, and the entry that ends a list. */
extern const OSSL_ALGORITHM blake3_digests[2] __attribute__((visibility("hidden")));

#endif /* PROVIDER_H */
