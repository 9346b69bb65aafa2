// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The other hashes, and the loop that bench/speed.py times. */

/* OpenSSL's old calls spare SHA-2 the overhead of EVP. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include <stdlib.h>

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "linux_sha256.h"

#define sha256_final(ctx, out)		SHA256_Final(out, ctx)
#define sha512_final(ctx, out)		SHA512_Final(out, ctx)
#define blake2b_update(ctx, in, len)	EVP_DigestUpdate(*(ctx), in, len)
#define blake2b_final(ctx, out)		EVP_DigestFinal_ex(*(ctx), out, NULL)

static void blake2b_init(EVP_MD_CTX **ctx)
{
	static EVP_MD_CTX *kept;

	if (kept) {
		EVP_DigestInit_ex2(kept, NULL, NULL);
	} else {
		kept = EVP_MD_CTX_new();
		if (!kept || !EVP_DigestInit_ex2(kept, EVP_blake2b512(), NULL))
			abort();
	}
	*ctx = kept;
}

DEFINE_IMPLEMENTATION(sha256, SHA256_CTX, SHA256_Init, SHA256_Update, sha256_final)
DEFINE_IMPLEMENTATION(sha512, SHA512_CTX, SHA512_Init, SHA512_Update, sha512_final)
DEFINE_IMPLEMENTATION(blake2b, EVP_MD_CTX *, blake2b_init, blake2b_update, blake2b_final)

linux_sha256_pair sha256_ni_finup2x;

void sha256_2x(const struct work *w)
{
	struct linux_sha256_ctx ctx = linux_sha256_start(w);

	for (size_t i = 0; i < w->messages; i += 2)
		sha256_ni_finup2x(&ctx, w->in + i * w->length, w->in + (i + 1) * w->length,
				  w->length, w->out + i * 32, w->out + (i + 1) * 32);
}

void repeat(void (*implementation)(const struct work *), const struct work *w, size_t calls)
{
	while (calls--)
		implementation(w);
}
