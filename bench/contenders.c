// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each implementation, called in the fastest way that its interface allows.
 *
 * checkpatch: ignore MACRO_ARG_REUSE
 */

/* OpenSSL's old calls spare SHA-2 the overhead of EVP. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include <cpuid.h>
#include <stdlib.h>
#include <string.h>

#include <blake3.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "contenders.h"

#define SUBTREE_SIZE	(1024 * 1024)

static const u8 salt[SALT_SIZE] = "thirty-two bytes of sea salt....";

/* The works of a hash that has only init, update and final. */
#define DEFINE_WORKS(name, type, init, update, final)			\
static void name##_hash(const u8 *in, size_t len, u8 *out)		\
{									\
	type ctx;							\
									\
	init(&ctx);							\
	update(&ctx, in, len);						\
	final(&ctx, out);						\
}									\
									\
static void name##_salted(const u8 *in, size_t len, u8 *out)		\
{									\
	type ctx;							\
									\
	init(&ctx);							\
	update(&ctx, salt, SALT_SIZE);					\
	update(&ctx, in, len);						\
	final(&ctx, out);						\
}									\
									\
static void name##_batch(const u8 *in, size_t len, u8 *out)		\
{									\
	for (int i = 0; i < BATCH_BLOCKS; i++)				\
		name##_salted(in + i * len, len, out + i * 32);		\
}									\
									\
static void name##_pieces(const u8 *in, size_t len, u8 *out)		\
{									\
	type ctx;							\
									\
	init(&ctx);							\
	for (size_t i = 0; i < len; i += PIECE_SIZE)			\
		update(&ctx, in + i, PIECE_SIZE);			\
	final(&ctx, out);						\
}

#define WORKS(name) { name##_hash, name##_salted, name##_batch, name##_pieces }

#define upstream_final(ctx, out)	blake3_hasher_finalize(ctx, out, 32)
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

DEFINE_WORKS(stream, struct blake3_ctx, blake3_init, blake3_update, blake3_final)
DEFINE_WORKS(upstream, blake3_hasher, blake3_hasher_init, blake3_hasher_update, upstream_final)
DEFINE_WORKS(sha256, SHA256_CTX, SHA256_Init, SHA256_Update, sha256_final)
DEFINE_WORKS(sha512, SHA512_CTX, SHA512_Init, SHA512_Update, sha512_final)
DEFINE_WORKS(blake2b, EVP_MD_CTX *, blake2b_init, blake2b_update, blake2b_final)

static void upstream_output(const u8 *in, size_t len, u8 *out)
{
	blake3_hasher ctx;

	blake3_hasher_init(&ctx);
	blake3_hasher_update(&ctx, in, 32);
	blake3_hasher_finalize(&ctx, out, len);
}

static void ours_hash(const u8 *in, size_t len, u8 *out)
{
	blake3(in, len, out);
}

static void ours_finup(const u8 *in, size_t len, int n, u8 *out)
{
	const u8 *blocks[BATCH_BLOCKS];
	struct blake3_ctx prefix;

	blake3_init(&prefix);
	blake3_update(&prefix, salt, SALT_SIZE);
	for (int i = 0; i < n; i++)
		blocks[i] = in + i * len;
	blake3_finup_many(&prefix, blocks, len, n, (void *)out);
}

static void ours_salted(const u8 *in, size_t len, u8 *out)
{
	ours_finup(in, len, 1, out);
}

static void ours_batch(const u8 *in, size_t len, u8 *out)
{
	ours_finup(in, len, BATCH_BLOCKS, out);
}

static void ours_pieces(const u8 *in, size_t len, u8 *out)
{
	static u8 buf[BLAKE3_BUFFER_SIZE] __attribute__((aligned(64)));
	struct blake3_buffered hash;

	blake3_buffered_init(&hash, NULL, buf, sizeof(buf));
	for (size_t i = 0; i < len; i += PIECE_SIZE)
		blake3_buffered_update(&hash, in + i, PIECE_SIZE);
	blake3_buffered_final(&hash, out);
}

static void ours_output(const u8 *in, size_t len, u8 *out)
{
	struct blake3_ctx ctx;

	blake3_init(&ctx);
	blake3_update(&ctx, in, 32);
	blake3_xof(&ctx, 0, out, len);
}

static void two_cores_hash(const u8 *in, size_t len, u8 *out)
{
	size_t n = len / SUBTREE_SIZE;
	struct blake3_subtree *parts = calloc(n + 1, sizeof(*parts));
	struct blake3_ctx ctx;

	if (!parts)
		abort();
	blake3_init(&ctx);
#pragma omp parallel for num_threads(2) schedule(dynamic)
	for (size_t i = 0; i < n; i++)
		blake3_hash_subtree(&ctx, i * SUBTREE_SIZE, in + i * SUBTREE_SIZE,
				    SUBTREE_SIZE, &parts[i]);
	for (size_t i = 0; i < n; i++)
		blake3_append_subtree(&ctx, &parts[i]);
	blake3_update(&ctx, in + n * SUBTREE_SIZE, len % SUBTREE_SIZE);
	blake3_final(&ctx, out);
	free(parts);
}

static bool has_sha_ni(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_SHA);
}

static void sha256_2x_batch(const u8 *in, size_t len, u8 *out)
{
	struct linux_sha256_ctx ctx = { .bytecount = SALT_SIZE };
	SHA256_CTX initial;

	SHA256_Init(&initial);
	memcpy(ctx.state, initial.h, sizeof(ctx.state));
	memcpy(ctx.buf, salt, SALT_SIZE);
	for (int i = 0; i < BATCH_BLOCKS; i += 2)
		sha256_ni_finup2x(&ctx, in + i * len, in + (i + 1) * len, len,
				  out + i * 32, out + (i + 1) * 32);
}

const struct contender contenders[] = {
	{ "ours", "blake3", NULL,
	  { ours_hash, ours_salted, ours_batch, ours_pieces, ours_output } },
	{ "ours-update", "blake3", NULL, WORKS(stream) },
	{ "ours-2-cores", "blake3", NULL, { two_cores_hash } },
	{ "upstream", "blake3", NULL,
	  { upstream_hash, upstream_salted, upstream_batch, upstream_pieces, upstream_output } },
	{ "sha256", "sha256", NULL, WORKS(sha256) },
	{ "sha256-2x", "sha256", has_sha_ni, { [WORK_BATCH] = sha256_2x_batch } },
	{ "sha512", "sha512", NULL, WORKS(sha512) },
	{ "blake2b", "blake2b", NULL, WORKS(blake2b) },
	{ }
};
