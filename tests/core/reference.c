// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Section 2 of the BLAKE3 paper, with its names, and with no thought for speed.
 * It shares nothing with the code under test.
 */
#include "reference.h"

enum {
	CHUNK_START		= 1,
	CHUNK_END		= 2,
	PARENT			= 4,
	ROOT			= 8,
	KEYED_HASH		= 16,
	DERIVE_KEY_CONTEXT	= 32,
	DERIVE_KEY_MATERIAL	= 64,
};

static const u32 IV[8] = {
	0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
	0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

static const u8 PERMUTATION[16] = { 2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8 };

/* The inputs of the compression function. */
struct ref_node {
	u32 h[8];
	u32 m[16];
	u64 t;
	u32 b;
	u32 d;
};

static u32 rotate(u32 x, int n)
{
	return x >> n | x << (32 - n);
}

static inline void G(u32 v[16], int a, int b, int c, int d, u32 m0, u32 m1)
{
	v[a] = v[a] + v[b] + m0;
	v[d] = rotate(v[d] ^ v[a], 16);
	v[c] = v[c] + v[d];
	v[b] = rotate(v[b] ^ v[c], 12);
	v[a] = v[a] + v[b] + m1;
	v[d] = rotate(v[d] ^ v[a], 8);
	v[c] = v[c] + v[d];
	v[b] = rotate(v[b] ^ v[c], 7);
}

/* Write the first @nwords words of the result. */
static void compress(const struct ref_node *in, u32 *out, int nwords)
{
	u32 v[16] = {
		in->h[0], in->h[1], in->h[2], in->h[3],
		in->h[4], in->h[5], in->h[6], in->h[7],
		IV[0], IV[1], IV[2], IV[3],
		(u32)in->t, (u32)(in->t >> 32), in->b, in->d,
	};
	u32 m[16], permuted[16];
	int round, i;

	for (i = 0; i < 16; i++)
		m[i] = in->m[i];
	for (round = 0; round < 7; round++) {
		G(v, 0, 4, 8, 12, m[0], m[1]);
		G(v, 1, 5, 9, 13, m[2], m[3]);
		G(v, 2, 6, 10, 14, m[4], m[5]);
		G(v, 3, 7, 11, 15, m[6], m[7]);
		G(v, 0, 5, 10, 15, m[8], m[9]);
		G(v, 1, 6, 11, 12, m[10], m[11]);
		G(v, 2, 7, 8, 13, m[12], m[13]);
		G(v, 3, 4, 9, 14, m[14], m[15]);
		for (i = 0; i < 16; i++)
			permuted[i] = m[PERMUTATION[i]];
		for (i = 0; i < 16; i++)
			m[i] = permuted[i];
	}
	for (i = 0; i < nwords; i++)
		out[i] = i < 8 ? v[i] ^ v[i + 8] : v[i] ^ in->h[i - 8];
}

/* Parse @len bytes as little-endian words, padded with zeros. */
static void parse(u32 *words, int nwords, const u8 *bytes, int len)
{
	int i;

	for (i = 0; i < nwords; i++)
		words[i] = 0;
	for (i = 0; i < len; i++)
		words[i / 4] |= (u32)bytes[i] << 8 * (i % 4);
}

/* The last compression of the subtree over bytes @start to @start + @len. */
static struct ref_node subtree(const struct ref_hash *hash, const u8 *in, u64 start, u64 len)
{
	struct ref_node node = { .b = 64, .d = hash->mode }, child;
	u64 left = 1024;
	u8 block[64];
	int i;

	for (i = 0; i < 8; i++)
		node.h[i] = hash->key[i];

	if (len <= 1024) {
		size_t at = start - hash->unseen;

		node.t = start / 1024;
		node.d |= CHUNK_START;
		for (; len > 64; len -= 64, at += 64) {
			parse(node.m, 16, in + at, 64);
			compress(&node, node.h, 8);
			node.d = hash->mode;
		}
		parse(node.m, 16, in + at, len);
		node.b = len;
		node.d |= CHUNK_END;
		return node;
	}

	/* The left subtree is the largest whole one that leaves something over. */
	while (left < len - left)
		left *= 2;
	node.d |= PARENT;
	if (left == len - left && start + len <= hash->unseen) {
		ref_unseen_children(start, len, block);
		parse(node.m, 16, block, 64);
		return node;
	}
	child = subtree(hash, in, start, left);
	compress(&child, node.m, 8);
	child = subtree(hash, in, start + left, len - left);
	compress(&child, node.m + 8, 8);
	return node;
}

void ref_output(const struct ref_hash *hash, const u8 *in, size_t len,
		u64 offset, u8 *out, size_t n)
{
	struct ref_node root = subtree(hash, in, 0, hash->unseen + len);
	unsigned int i = offset % 64;
	u32 words[16];

	root.d |= ROOT;
	for (root.t = offset / 64; n; root.t++, i = 0) {
		compress(&root, words, 16);
		for (; i < 64 && n; i++, n--)
			*out++ = words[i / 4] >> 8 * (i % 4);
	}
}

struct ref_hash ref_plain(void)
{
	return (struct ref_hash) {
		.key = { IV[0], IV[1], IV[2], IV[3], IV[4], IV[5], IV[6], IV[7] },
	};
}

struct ref_hash ref_keyed(const u8 key[32])
{
	struct ref_hash hash = { .mode = KEYED_HASH };

	parse(hash.key, 8, key, 32);
	return hash;
}

struct ref_hash ref_derive_key(const u8 *context, size_t len)
{
	struct ref_hash hash = ref_plain();
	u8 key[32];

	hash.mode = DERIVE_KEY_CONTEXT;
	ref_output(&hash, context, len, 0, key, 32);
	hash = ref_keyed(key);
	hash.mode = DERIVE_KEY_MATERIAL;
	return hash;
}

void ref_unseen_children(u64 start, u64 len, u8 block[64])
{
	int i;

	for (i = 0; i < 64; i++)
		block[i] = ((start + len / 2) >> 8 * (i % 8)) + i;
}
