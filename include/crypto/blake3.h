/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3, a hash function whose input is a tree of chunks.
 *
 * checkpatch: ignore PREFER_KERNEL_TYPES
 */
#ifndef _CRYPTO_BLAKE3_H
#define _CRYPTO_BLAKE3_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define BLAKE3_HASH_SIZE	32
#define BLAKE3_KEY_SIZE		32
#define BLAKE3_BLOCK_SIZE	64
#define BLAKE3_CHUNK_SIZE	1024

/* 2^64 - 1 bytes leave 54 subtrees and an open chunk.  A block takes two, and one is spare. */
#define BLAKE3_CTX_NODES	58

/**
 * struct blake3_ctx - a hash in progress
 *
 * It holds no pointer, may be copied at any time, and takes up to 2^64 - 1
 * bytes of input.
 *
 * After blake3_final(), it must be started again before any other use.  If it
 * is not, the kernel logs a warning, and gives random bytes in place of any
 * result.  In userspace, the program is aborted.
 */
struct blake3_ctx {
	/* private: */
	uint8_t key[BLAKE3_KEY_SIZE];
	uint8_t nodes[BLAKE3_CTX_NODES * BLAKE3_HASH_SIZE];
	uint64_t len;
	uint32_t flags;
};

/**
 * blake3_init() - start a plain hash
 * @ctx: the context to set up
 *
 * Context: Any context.
 */
void blake3_init(struct blake3_ctx *ctx);

/**
 * blake3_init_key() - start a keyed hash
 * @ctx: the context to set up
 * @key: the secret key
 *
 * Context: Any context.
 */
void blake3_init_key(struct blake3_ctx *ctx, const uint8_t key[BLAKE3_KEY_SIZE]);

/**
 * blake3_update() - absorb more input
 * @ctx: the hash in progress
 * @in: the input, at any alignment; may be NULL if @len is 0
 * @len: length of @in in bytes
 *
 * Only the chunks of one call are hashed side by side, so a few long calls are
 * faster than many short ones.
 *
 * Context: Any context.
 */
void blake3_update(struct blake3_ctx *ctx, const void *in, size_t len);

/**
 * blake3_final() - finish a hash
 * @ctx: the hash in progress, which is wiped
 * @out: receives the digest
 *
 * Unlike the BLAKE3 team's blake3_hasher_finalize(), this ends the hash.
 *
 * Context: Any context.
 */
void blake3_final(struct blake3_ctx *ctx, uint8_t out[BLAKE3_HASH_SIZE]);

/**
 * blake3() - compute a plain hash in one call
 * @in: the input, at any alignment; may be NULL if @len is 0
 * @len: length of @in in bytes
 * @out: receives the digest
 *
 * Context: Any context.
 */
void blake3(const void *in, size_t len, uint8_t out[BLAKE3_HASH_SIZE]);

/**
 * blake3_finup_many() - hash many messages of one length after one prefix
 * @prefix: the mode and the input that comes before each message, such as a
 *	    salt; NULL for a plain hash with no prefix.  It is not changed.
 * @in: the messages
 * @len: length of each message in bytes
 * @n: number of messages
 * @out: receives one digest for each message; must not overlap the messages
 *
 * The messages share the vector lanes, so short ones go several times faster
 * than they would one by one.  Give it 16 or more where you can.
 *
 * Context: Any context.
 */
void blake3_finup_many(const struct blake3_ctx *prefix, const uint8_t *const in[],
		       size_t len, size_t n, uint8_t out[][BLAKE3_HASH_SIZE]);

/**
 * blake3_finup_headed() - hash many messages, each after a short head of its own
 * @prefix: the mode and the input that comes before each head; NULL for a plain
 *	    hash with no prefix.  It is not changed.
 * @heads: the heads, such as sector numbers, one after another
 * @head_len: length of each head in bytes
 * @in: the messages
 * @len: length of each message in bytes
 * @n: number of heads, and of messages
 * @out: receives one digest for each message; must not overlap the input
 *
 * This is blake3_finup_many() with a head between the prefix and each message.
 *
 * Context: Any context.
 */
void blake3_finup_headed(const struct blake3_ctx *prefix, const void *heads, size_t head_len,
			 const uint8_t *const in[], size_t len, size_t n,
			 uint8_t out[][BLAKE3_HASH_SIZE]);

#ifndef BLAKE3_MAINLINE
/**
 * blake3_keyed() - compute a keyed hash, or MAC, in one call
 * @key: the secret key
 * @in: the input, at any alignment; may be NULL if @len is 0
 * @len: length of @in in bytes
 * @out: receives the digest
 *
 * Context: Any context.
 */
void blake3_keyed(const uint8_t key[BLAKE3_KEY_SIZE], const void *in, size_t len,
		  uint8_t out[BLAKE3_HASH_SIZE]);

#ifdef __KERNEL__
struct bio;
struct bvec_iter;
struct kvec;
struct scatterlist;

/**
 * blake3_updatev() - absorb more input that lies in pieces
 * @ctx: the hash in progress
 * @pieces: the input, in order.  A piece may have any length and alignment, and
 *	    its address may be NULL if its length is 0.  In userspace, this is an
 *	    array of struct iovec, from <sys/uio.h>.
 * @n: number of pieces
 *
 * The effect is that of blake3_update() on each piece, but the chunks of all
 * pieces are hashed side by side.  Give it 32 KiB or more where you can.
 *
 * Context: Any context.
 */
void blake3_updatev(struct blake3_ctx *ctx, const struct kvec *pieces, size_t n);

/**
 * blake3_update_sg() - absorb more input from a scatterlist
 * @ctx: the hash in progress
 * @sg: the list, whose pages may be in high memory
 * @skip: number of bytes to pass over at the start of the list
 * @len: number of bytes to absorb
 *
 * Context: Any context.
 * Return: 0, or -EINVAL with @ctx unchanged if the list is too short.
 */
int __must_check blake3_update_sg(struct blake3_ctx *ctx, struct scatterlist *sg, size_t skip,
				  size_t len);

/**
 * blake3_update_bio() - absorb the data of a bio
 * @ctx: the hash in progress
 * @bio: the bio, whose pages may be in high memory
 * @start: the part to absorb, which is not changed.  For all of a bio, give the
 *	   address of its bi_iter, or once it is submitted, of an earlier copy.
 *
 * Context: Any context.
 * Return: 0, or -EINVAL with @ctx unchanged if the bio has a size but no pages,
 * as a discard has.
 */
int __must_check blake3_update_bio(struct blake3_ctx *ctx, struct bio *bio,
				   const struct bvec_iter *start);
#else
struct iovec;

void blake3_updatev(struct blake3_ctx *ctx, const struct iovec *pieces, size_t n);
#endif

/**
 * blake3_init_derive_key() - start a key derivation
 * @ctx: the context to set up; give it the key material with blake3_update()
 * @context: a fixed string that names the application and the key's purpose
 * @context_len: length of @context in bytes
 *
 * Context: Any context.
 */
void blake3_init_derive_key(struct blake3_ctx *ctx, const void *context,
			    size_t context_len);

/**
 * blake3_xof() - read any part of the extendable output
 * @ctx: the hash in progress, which is neither changed nor wiped
 * @offset: position of the first byte wanted; the digest is bytes 0 to 31
 * @out: receives the output
 * @len: number of bytes wanted
 *
 * This is also the way to read a digest and then add more input.
 *
 * Context: Any context.
 */
void blake3_xof(const struct blake3_ctx *ctx, uint64_t offset, void *out,
		size_t len);

#ifndef __KERNEL__
/**
 * blake3_finup_unequal() - hash many messages whose lengths differ
 * @prefix: the mode, or NULL for a plain hash.  It is not changed.  Any input
 *	    that it has comes before each message, and they then go one by one.
 * @in: the messages; one whose length is 0 may be NULL
 * @len: length of each message in bytes
 * @n: number of messages
 * @out: receives one digest for each message; must not overlap the messages
 *
 * Messages of up to 16 KiB share the vector lanes, and a longer one fills them
 * by itself.  Give it 32 or more where you can.  Only libkblake3 has this call.
 */
void blake3_finup_unequal(const struct blake3_ctx *prefix, const uint8_t *const in[],
			  const size_t len[], size_t n, uint8_t out[][BLAKE3_HASH_SIZE]);
#endif

/**
 * blake3_backend() - name the code in use
 *
 * Context: Any context.
 * Return: "generic", "sse2", "sse41", "avx2", "avx512", "neon", "arm" or "rvv".
 */
const char *blake3_backend(void);

/* The buffer size at which a &struct blake3_buffered fills the widest CPU. */
#define BLAKE3_BUFFER_SIZE	(32 * BLAKE3_CHUNK_SIZE)

/**
 * struct blake3_buffered - a hash that gathers small pieces of input
 *
 * It points to the caller's buffer, so it must not be copied.
 */
struct blake3_buffered {
	/* private: */
	struct blake3_ctx ctx;
	uint8_t *buf;
	size_t size;
	size_t fill;
};

/**
 * blake3_buffered_init() - start a buffered hash
 * @hash: the buffered hash to set up
 * @start: the mode and the input so far, which are copied; NULL for a plain
 *	   hash with no input yet
 * @buf: room in which to gather input, until blake3_buffered_final()
 * @size: size of @buf, best %BLAKE3_BUFFER_SIZE.  Any size gives the same
 *	  digest; under two chunks, the buffer is left unused.
 *
 * Context: Any context.
 */
void blake3_buffered_init(struct blake3_buffered *hash,
			  const struct blake3_ctx *start, void *buf,
			  size_t size);

/**
 * blake3_buffered_update() - absorb more input through the buffer
 * @hash: the buffered hash
 * @in: the input; may be NULL if @len is 0
 * @len: length of @in in bytes
 *
 * Context: Any context.
 */
void blake3_buffered_update(struct blake3_buffered *hash, const void *in,
			    size_t len);

/**
 * blake3_buffered_flush() - absorb what is waiting in the buffer
 * @hash: the buffered hash, which stays usable
 *
 * Context: Any context.
 * Return: The context inside @hash, to copy or to pass to blake3_xof().  It is
 * current until the next blake3_buffered_update().
 */
const struct blake3_ctx *blake3_buffered_flush(struct blake3_buffered *hash);

/**
 * blake3_buffered_final() - finish a buffered hash
 * @hash: the buffered hash, which is wiped along with its buffer
 * @out: receives the digest
 *
 * Context: Any context.
 */
void blake3_buffered_final(struct blake3_buffered *hash,
			   uint8_t out[BLAKE3_HASH_SIZE]);

/**
 * struct blake3_subtree - a part of a message, hashed on its own
 *
 * Under a secret key it is as secret as a &struct blake3_ctx.
 */
struct blake3_subtree {
	/* private: */
	uint64_t offset;
	uint64_t len;
	uint8_t halves[2 * BLAKE3_HASH_SIZE];
};

/**
 * blake3_hash_subtree() - hash a part of a message ahead of its turn
 * @ctx: the hash that the part belongs to.  Only its mode and key are read, so
 *	 another thread may add to it meanwhile.
 * @offset: position of the part in the message, a multiple of @len
 * @in: the part
 * @len: length of @in, a power of two of at least two chunks
 * @subtree: receives the result, for blake3_append_subtree() on the same hash
 *
 * Context: Any context.
 * Return: 0, or -EINVAL if @offset and @len describe no subtree.
 */
int blake3_hash_subtree(const struct blake3_ctx *ctx, uint64_t offset,
			const void *in, size_t len,
			struct blake3_subtree *subtree);

/**
 * blake3_append_subtree() - absorb a part that was hashed ahead of its turn
 * @ctx: the hash in progress
 * @subtree: the result of blake3_hash_subtree()
 *
 * The effect is that of blake3_update() with the part's bytes.
 *
 * Context: Any context.
 * Return: 0, or -EINVAL with @ctx unchanged if the part does not begin where
 * the input so far ends.
 */
int blake3_append_subtree(struct blake3_ctx *ctx,
			  const struct blake3_subtree *subtree);

/**
 * blake3_update_parallel() - absorb a large buffer on several CPUs
 * @ctx: the hash in progress
 * @in: the input, mapped on all CPUs: not from kmap_local_page()
 * @len: length of @in in bytes
 *
 * The effect is that of blake3_update().  Under 512 KiB, or when memory is
 * short, the calling CPU does all the work.  libkblake3 starts a thread for
 * each other CPU that the caller may run on, and waits for them.
 *
 * Context: Process context, outside memory reclaim.  May sleep.
 */
void blake3_update_parallel(struct blake3_ctx *ctx, const void *in, size_t len);
#endif /* !BLAKE3_MAINLINE */

#ifdef __cplusplus
}
#endif

#endif /* _CRYPTO_BLAKE3_H */
