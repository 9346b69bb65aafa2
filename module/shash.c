// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * BLAKE3 for the crypto API: blake3, blake3-keyed and blake3-derive-key.
 *
 * A descriptor has room for eight chaining values, and an input of any length
 * needs 55.  So a stream that outgrows its descriptor moves to a slot that the
 * tfm lends.  Until then it uses no lock and no memory but the descriptor.
 *
 * update() never returns an error.  AF_ALG would turn that into a short send
 * and start over, and its client would read the digest of what came after.
 * Instead the descriptor keeps the error for the call that asks for a result.
 */
#include <crypto/internal/hash.h>
#include <linux/module.h>

#include "blake3_module.h"
#include "blake3_slots.h"
#include "blake3_tree.h"

#define BLAKE3_DESC_NODES	8

/* The longest stream that is sure to fit in those nodes. */
#define BLAKE3_DESC_MAX_LEN	(255 * BLAKE3_CHUNK_SIZE)

/* Up to here, the descriptor's own nodes can take all chunks in one job. */
#define BLAKE3_IN_PLACE_LEN	(BLAKE3_DESC_NODES * BLAKE3_CHUNK_SIZE + BLAKE3_BLOCK_SIZE)

/**
 * struct blake3_tfm - the context of a tfm
 * @key: the key, or the IV
 * @flags: the mode
 * @tag: a fingerprint of both.  A descriptor has no room for the key, but with
 *	 this it can refuse to go on under another one.
 * @slots: storage for long streams
 */
struct blake3_tfm {
	u8 key[BLAKE3_KEY_SIZE];
	u32 flags;
	u64 tag;
	struct blake3_slots slots;
};

/* Where a stream is.  Any other value, such as zero, means that there is none. */
enum blake3_place {
	BLAKE3_IN_DESC = 0xb301,
	BLAKE3_IN_SLOT = 0xb302,
	BLAKE3_LOST    = 0xb303,
};

/* The context of a descriptor.  With %BLAKE3_IN_DESC, also the exported state. */
struct blake3_desc {
	u64 len;
	u64 tag;
	u64 place;
	union {
		struct {
			u8 block[BLAKE3_BLOCK_SIZE];
			u8 nodes[BLAKE3_DESC_NODES][BLAKE3_HASH_SIZE];
		};
		struct blake3_ticket ticket;	/* BLAKE3_IN_SLOT */
		int err;			/* BLAKE3_LOST */
	};
};

/* Under hmac(), our descriptor lies inside another. */
static_assert(sizeof(struct shash_desc) + sizeof(struct blake3_desc) <= HASH_MAX_DESCSIZE);

static struct blake3_tree blake3_desc_tree(const struct blake3_tfm *tfm,
					   struct blake3_desc *state)
{
	return (struct blake3_tree) {
		.len		= state->len,
		.key		= tfm->key,
		.flags		= tfm->flags,
		.nmsgs		= 1,
		.capacity	= BLAKE3_DESC_NODES,
		.blocks		= &state->block,
		.nodes		= state->nodes,
	};
}

static void blake3_desc_to_ctx(struct blake3_ctx *ctx, const struct blake3_tfm *tfm,
			       const struct blake3_desc *state)
{
	blake3_init_mode(ctx, tfm->key, tfm->flags);
	ctx->len = state->len;
	memcpy(ctx->block, state->block, BLAKE3_BLOCK_SIZE);
	memcpy(ctx->nodes, state->nodes, blake3_nodes_used(state->len) * BLAKE3_HASH_SIZE);
}

static void blake3_desc_fill(struct blake3_desc *state, const struct blake3_tfm *tfm,
			     const struct blake3_tree *tree)
{
	state->len = tree->len;
	state->tag = tfm->tag;
	state->place = BLAKE3_IN_DESC;
	memcpy(state->block, tree->blocks, BLAKE3_BLOCK_SIZE);
	memcpy_and_pad(state->nodes, sizeof(state->nodes), tree->nodes,
		       blake3_nodes_used(tree->len) * BLAKE3_HASH_SIZE, 0);
}

/* Wipe the stream, and return @err.  There is none until the next restart. */
static int blake3_desc_end(struct blake3_desc *state, int err)
{
	memzero_explicit(state, sizeof(*state));
	return err;
}

/* Wipe the stream, and keep @err for whichever call asks for its result. */
static int blake3_desc_lose(struct blake3_desc *state, int err)
{
	memzero_explicit(state, sizeof(*state));
	state->place = BLAKE3_LOST;
	state->err = err;
	return err;
}

/* Return 0 if there is a stream, and it was begun under the present key. */
static int blake3_desc_check(const struct blake3_tfm *tfm, struct blake3_desc *state)
{
	if (state->place == BLAKE3_LOST)
		return state->err;
	if (state->place != BLAKE3_IN_DESC && state->place != BLAKE3_IN_SLOT)
		return -EINVAL;
	return state->tag == tfm->tag ? 0 : blake3_desc_lose(state, -EKEYREJECTED);
}

/* Check that the stream can go on.  If it has a slot, check that out as *@slot. */
static int blake3_desc_resume(struct blake3_tfm *tfm, struct blake3_desc *state,
			      struct blake3_slot **slot)
{
	int err = blake3_desc_check(tfm, state);

	*slot = NULL;
	if (err || state->place == BLAKE3_IN_DESC)
		return err;

	*slot = blake3_slot_check_out(&tfm->slots, &state->ticket);
	return *slot ? 0 : blake3_desc_lose(state, -ESTALE);
}

static struct blake3_slot *blake3_move_to_slot(struct blake3_tfm *tfm,
					       struct blake3_desc *state)
{
	struct blake3_slot *slot = blake3_slot_borrow(&tfm->slots, state);

	if (!slot)
		return NULL;
	blake3_desc_to_ctx(&slot->hash.ctx, tfm, state);
	blake3_buffered_init(&slot->hash, &slot->hash.ctx, slot->buffer,
			     slot->buffer ? BLAKE3_BUFFER_SIZE : 0);
	state->place = BLAKE3_IN_SLOT;
	return slot;
}

/* A frame that held the tree as well as @ctx would pass 2 KiB with clang on arm64. */
static noinline_for_stack void blake3_update_through(struct blake3_ctx *ctx,
						     const struct blake3_tfm *tfm,
						     struct blake3_desc *state,
						     const u8 *in, unsigned int len)
{
	struct blake3_tree tree;

	blake3_desc_to_ctx(ctx, tfm, state);
	tree = blake3_ctx_tree(ctx);
	blake3_absorb_one(&tree, in, len, NULL);
	blake3_desc_fill(state, tfm, &tree);
}

/* The result fits in the descriptor, but wide jobs need more room on the way. */
static noinline_for_stack void blake3_update_on_stack(const struct blake3_tfm *tfm,
						      struct blake3_desc *state,
						      const u8 *in, unsigned int len)
{
	struct blake3_ctx ctx __uninitialized;

	blake3_update_through(&ctx, tfm, state, in, len);
	memzero_explicit(&ctx, sizeof(ctx));
}

static int blake3_shash_init(struct shash_desc *desc)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(desc->tfm);
	struct blake3_desc *state = shash_desc_ctx(desc);

	state->len = 0;
	state->tag = tfm->tag;
	state->place = BLAKE3_IN_DESC;
	memset(state->block, 0, BLAKE3_BLOCK_SIZE);
	return 0;
}

static int blake3_shash_update(struct shash_desc *desc, const u8 *in,
			       unsigned int len)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(desc->tfm);
	struct blake3_desc *state = shash_desc_ctx(desc);
	u64 end = state->len + len;
	struct blake3_slot *slot;

	if (blake3_desc_resume(tfm, state, &slot))
		return 0;

	if (!slot && end > BLAKE3_DESC_MAX_LEN) {
		slot = blake3_move_to_slot(tfm, state);
		if (!slot) {
			blake3_desc_lose(state, -ENOMEM);
			return 0;
		}
	}

	if (slot) {
		blake3_buffered_update(&slot->hash, in, len);
		state->ticket = blake3_slot_park(&tfm->slots, slot, state);
	} else if (end <= BLAKE3_IN_PLACE_LEN) {
		struct blake3_tree tree = blake3_desc_tree(tfm, state);

		blake3_absorb_one(&tree, in, len, NULL);
	} else {
		blake3_update_on_stack(tfm, state, in, len);
	}
	state->len = end;
	return 0;
}

static int blake3_shash_finup(struct shash_desc *desc, const u8 *in,
			      unsigned int len, u8 *out)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(desc->tfm);
	struct blake3_desc *state = shash_desc_ctx(desc);
	struct blake3_slot *slot;
	int err;

	err = blake3_desc_resume(tfm, state, &slot);
	if (err)
		return blake3_desc_end(state, err);

	if (slot) {
		blake3_buffered_update(&slot->hash, in, len);
		blake3_buffered_final(&slot->hash, out);
		blake3_slot_return(&tfm->slots, slot);
	} else {
		struct blake3_tree tree = blake3_desc_tree(tfm, state);

		blake3_tree_finup(&tree, in, len, out);
	}
	return blake3_desc_end(state, 0);
}

static int blake3_shash_final(struct shash_desc *desc, u8 *out)
{
	return blake3_shash_finup(desc, NULL, 0, out);
}

static int blake3_shash_digest(struct shash_desc *desc, const u8 *in,
			       unsigned int len, u8 *out)
{
	return blake3_shash_init(desc) ?: blake3_shash_finup(desc, in, len, out);
}

static int blake3_shash_export(struct shash_desc *desc, void *out)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(desc->tfm);
	struct blake3_desc *state = shash_desc_ctx(desc);
	struct blake3_desc exported;
	struct blake3_tree tree;
	int err;

	if (state->place == BLAKE3_IN_SLOT)
		return -EOVERFLOW;
	err = blake3_desc_check(tfm, state);
	if (err)
		return err;

	tree = blake3_desc_tree(tfm, state);
	blake3_desc_fill(&exported, tfm, &tree);

	/* @out need not be aligned. */
	memcpy(out, &exported, sizeof(exported));
	return blake3_desc_end(&exported, 0);
}

static int blake3_shash_import(struct shash_desc *desc, const void *in)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(desc->tfm);
	struct blake3_desc *state = shash_desc_ctx(desc);

	memcpy(state, in, sizeof(*state));
	if (state->place != BLAKE3_IN_DESC || state->len > BLAKE3_DESC_MAX_LEN)
		return blake3_desc_end(state, -EINVAL);
	if (state->tag != tfm->tag)
		return blake3_desc_end(state, -EKEYREJECTED);
	return 0;
}

static void blake3_set_mode(struct blake3_tfm *tfm, u32 flags)
{
	u8 digest[BLAKE3_HASH_SIZE];

	blake3(tfm->key, BLAKE3_KEY_SIZE, digest);
	tfm->flags = flags;
	tfm->tag = get_unaligned_le64(digest) ^ flags;
	memzero_explicit(digest, sizeof(digest));
}

static int blake3_shash_setkey(struct crypto_shash *shash, const u8 *key,
			       unsigned int len)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(shash);

	if (len != BLAKE3_KEY_SIZE)
		return -EINVAL;
	memcpy(tfm->key, key, BLAKE3_KEY_SIZE);
	blake3_set_mode(tfm, BLAKE3_KEYED_HASH);
	return 0;
}

static int blake3_shash_set_context(struct crypto_shash *shash,
				    const u8 *context, unsigned int len)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(shash);

	blake3_context_key(context, len, tfm->key);
	blake3_set_mode(tfm, BLAKE3_DERIVE_KEY_MATERIAL);
	return 0;
}

static int blake3_shash_init_tfm(struct crypto_shash *shash)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(shash);

	memcpy(tfm->key, blake3_iv, BLAKE3_KEY_SIZE);
	blake3_set_mode(tfm, 0);
	blake3_slots_init(&tfm->slots);
	return 0;
}

static void blake3_shash_exit_tfm(struct crypto_shash *shash)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(shash);

	blake3_slots_destroy(&tfm->slots);
}

#define BLAKE3_ALG(name, driver, set_key, key_flags) {			\
	.base.cra_name		= name,					\
	.base.cra_driver_name	= driver,				\
	.base.cra_priority	= 300,					\
	.base.cra_flags		= key_flags,				\
	.base.cra_blocksize	= BLAKE3_BLOCK_SIZE,			\
	.base.cra_ctxsize	= sizeof(struct blake3_tfm),		\
	.base.cra_module	= THIS_MODULE,				\
	.digestsize		= BLAKE3_HASH_SIZE,			\
	.descsize		= sizeof(struct blake3_desc),		\
	.statesize		= sizeof(struct blake3_desc),		\
	.init_tfm		= blake3_shash_init_tfm,		\
	.exit_tfm		= blake3_shash_exit_tfm,		\
	.setkey			= set_key,				\
	.init			= blake3_shash_init,			\
	.update			= blake3_shash_update,			\
	.final			= blake3_shash_final,			\
	.finup			= blake3_shash_finup,			\
	.digest			= blake3_shash_digest,			\
	.export			= blake3_shash_export,			\
	.import			= blake3_shash_import,			\
	BLAKE3_SHASH_CORE_OPS(blake3_shash_export, blake3_shash_import)	\
}

static struct shash_alg blake3_algs[] = {
	BLAKE3_ALG("blake3", "blake3-lib", blake3_shash_setkey, CRYPTO_ALG_OPTIONAL_KEY),
	BLAKE3_ALG("blake3-keyed", "blake3-keyed-lib", blake3_shash_setkey, 0),
	BLAKE3_ALG("blake3-derive-key", "blake3-derive-key-lib", blake3_shash_set_context, 0),
};

int __init blake3_register_shashes(void)
{
	return crypto_register_shashes(blake3_algs, ARRAY_SIZE(blake3_algs));
}

void __exit blake3_unregister_shashes(void)
{
	crypto_unregister_shashes(blake3_algs, ARRAY_SIZE(blake3_algs));
}

MODULE_ALIAS_CRYPTO("blake3");
MODULE_ALIAS_CRYPTO("blake3-lib");
MODULE_ALIAS_CRYPTO("blake3-keyed");
MODULE_ALIAS_CRYPTO("blake3-keyed-lib");
MODULE_ALIAS_CRYPTO("blake3-derive-key");
MODULE_ALIAS_CRYPTO("blake3-derive-key-lib");
