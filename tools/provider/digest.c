// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * BLAKE3 as an OpenSSL digest.  It is not declared an XOF, because OpenSSL
 * would then refuse it for HMAC.
 */
#include <crypto/blake3.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/params.h>
#include <pthread.h>

#include "provider.h"

/* OpenSSL's callers write a few KiB at a time, too little to fill the lanes. */
struct digest {
	struct blake3_buffered hash;
	uint8_t buf[BLAKE3_BUFFER_SIZE];
};

static int digest_init(void *ctx, const OSSL_PARAM params[])
{
	struct digest *d = ctx;

	blake3_buffered_init(&d->hash, NULL, d->buf, sizeof(d->buf));
	return 1;
}

static void *digest_new(void *provider)
{
	struct digest *d = OPENSSL_malloc(sizeof(*d));

	if (d)
		digest_init(d, NULL);
	return d;
}

static void digest_free(void *ctx)
{
	OPENSSL_clear_free(ctx, sizeof(struct digest));
}

static void *digest_dup(void *ctx)
{
	/* Threads may copy one context at once, and flushing writes to it. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct digest *from = ctx, *to = OPENSSL_malloc(sizeof(*to));

	if (!to)
		return NULL;
	pthread_mutex_lock(&lock);
	blake3_buffered_init(&to->hash, blake3_buffered_flush(&from->hash), to->buf,
			     sizeof(to->buf));
	pthread_mutex_unlock(&lock);
	return to;
}

static int digest_update(void *ctx, const unsigned char *in, size_t len)
{
	struct digest *d = ctx;

	blake3_buffered_update(&d->hash, in, len);
	return 1;
}

static int digest_final(void *ctx, unsigned char *out, size_t *len, size_t size)
{
	struct digest *d = ctx;

	if (size < BLAKE3_HASH_SIZE)
		return 0;
	blake3_buffered_final(&d->hash, out);
	*len = BLAKE3_HASH_SIZE;
	/* Not every version of OpenSSL stops a caller from going on. */
	return digest_init(d, NULL);
}

static const OSSL_PARAM *digest_gettable(void *provider)
{
	static const OSSL_PARAM params[] = {
		OSSL_PARAM_size_t(OSSL_DIGEST_PARAM_BLOCK_SIZE, NULL),
		OSSL_PARAM_size_t(OSSL_DIGEST_PARAM_SIZE, NULL),
		OSSL_PARAM_END
	};

	return params;
}

static int digest_get(OSSL_PARAM params[])
{
	OSSL_PARAM *block = OSSL_PARAM_locate(params, OSSL_DIGEST_PARAM_BLOCK_SIZE);
	OSSL_PARAM *size = OSSL_PARAM_locate(params, OSSL_DIGEST_PARAM_SIZE);

	return (!block || OSSL_PARAM_set_size_t(block, BLAKE3_BLOCK_SIZE)) &&
	       (!size || OSSL_PARAM_set_size_t(size, BLAKE3_HASH_SIZE));
}

static const OSSL_DISPATCH functions[] = {
	DISPATCH(OSSL_FUNC_DIGEST_NEWCTX, digest_new),
	DISPATCH(OSSL_FUNC_DIGEST_FREECTX, digest_free),
	DISPATCH(OSSL_FUNC_DIGEST_DUPCTX, digest_dup),
	DISPATCH(OSSL_FUNC_DIGEST_INIT, digest_init),
	DISPATCH(OSSL_FUNC_DIGEST_UPDATE, digest_update),
	DISPATCH(OSSL_FUNC_DIGEST_FINAL, digest_final),
	DISPATCH(OSSL_FUNC_DIGEST_GETTABLE_PARAMS, digest_gettable),
	DISPATCH(OSSL_FUNC_DIGEST_GET_PARAMS, digest_get),
	{}
};

const OSSL_ALGORITHM blake3_digests[2] = {
	{ "BLAKE3", "provider=blake3", functions, "BLAKE3 with a 256-bit digest" },
};
