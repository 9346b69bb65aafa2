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
 *
 * AF_ALG can hide that error too, if it comes from a finup() that has input.
 * We cannot tell which later message is the rest of the lost one, so after such
 * a failure the tfm gives no digest again.  The kernel's long-lived users cannot
 * get there: dm-verity, dm-integrity and dm-crypt hash too little to need a
 * slot, and IMA and DRBD end their streams with final(), which has no input.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <blake3_compat.h>
#include <crypto/internal/hash.h>
#include <linux/fips.h>
#include <linux/module.h>

#include "lib/absorb.h"
#include "lib/ctx.h"
#include "module/module.h"
#include "module/slots.h"

/* A descriptor has room for eight chaining values, and so for any input up to this length. */
#define BLAKE3_DESC_NODES	(8 + BLAKE3_BLOCK_NODES)
#define BLAKE3_DESC_MAX_LEN	(255 * BLAKE3_CHUNK_SIZE)

/**
 * struct blake3_mode - what a descriptor has no room for
 * @key: the key, or the IV for a plain hash
 * @flags: whether the hash is plain, keyed or a key derivation
 */
struct blake3_mode {
	u8 key[BLAKE3_KEY_SIZE];
	u32 flags;
};

/**
 * struct blake3_tfm - the context of a tfm
 * @mode: the kind of hash, and its key
 * @tag: a fingerprint of @mode.  A descriptor has no room for the key, but with
 *	 this it can refuse to go on under another one.  It is 0 after a key was
 *	 refused.
 * @failed: a stream was lost, and its user may not have been told
 * @slots: storage for long streams
 */
struct blake3_tfm {
	struct blake3_mode mode;
	u64 tag;
	bool failed;
	struct blake3_slots slots;
};

/* Where a stream is.  Any other value, such as zero, means that there is none. */
enum blake3_home {
	BLAKE3_IN_DESC = 0xb301,
	BLAKE3_IN_SLOT = 0xb302,
	BLAKE3_LOST    = 0xb303,
};

/**
 * struct blake3_desc - the context of a descriptor
 * @tag: the tag of the tfm when the stream began
 * @home: an &enum blake3_home, so wide that no padding is exported
 * @len: the length of the input so far, wherever the stream is
 * @nodes: the stream, if it is %BLAKE3_IN_DESC
 * @ticket: the claim on its slot, if it is %BLAKE3_IN_SLOT
 * @err: the cause, if it is %BLAKE3_LOST
 *
 * With %BLAKE3_IN_DESC, this is also the exported state.
 */
struct blake3_desc {
	u64 tag;
	u64 home;
	u64 len;
	union {
		u8 nodes[BLAKE3_DESC_NODES * BLAKE3_HASH_SIZE];
		struct {
			struct blake3_ticket ticket;
			int err;
		};
	};
};

/* Under hmac(), our descriptor lies inside another. */
static_assert(sizeof(struct shash_desc) + sizeof(struct blake3_desc) <= HASH_MAX_DESCSIZE);

static struct blake3_tree blake3_desc_tree(const struct blake3_tfm *tfm, struct blake3_desc *state)
{
	return blake3_tree_of(state->nodes, sizeof(state->nodes), state->len, tfm->mode.key,
			      tfm->mode.flags);
}

/* Absorb @in into a stream that is in its descriptor, as blake3_absorb() does. */
static inline void blake3_desc_absorb(const struct blake3_tfm *tfm, struct blake3_desc *state,
				      const u8 *in, unsigned int len, u8 *out)
{
	struct blake3_tree tree = blake3_desc_tree(tfm, state);

	blake3_absorb(&tree, in, len, out);
}

/* Wipe the stream, and return @err.  There is none until the next restart. */
static int blake3_desc_end(struct blake3_desc *state, int err)
{
	blake3_zero(state, sizeof(*state));
	return err;
}

/* Wipe the stream, and keep @err for whichever call asks for its result. */
static int blake3_desc_lose(struct blake3_desc *state, int err)
{
	memzero_explicit(state->nodes, sizeof(state->nodes));
	state->home = BLAKE3_LOST;
	state->err = err;
	return err;
}

/* Return 0 if there is a stream, and it was begun under the present key. */
static int blake3_desc_check(const struct blake3_tfm *tfm, struct blake3_desc *state)
{
	if (state->home == BLAKE3_LOST)
		return state->err;
	if (state->home != BLAKE3_IN_DESC && state->home != BLAKE3_IN_SLOT)
		return -EINVAL;
	if (state->tag != tfm->tag)
		return blake3_desc_lose(state, tfm->tag ? -EKEYREJECTED : -ENOKEY);
	return 0;
}

/* Check that the stream can go on.  If it has a slot, check that out as *@slot. */
static int blake3_desc_resume(struct blake3_tfm *tfm, struct blake3_desc *state,
			      struct blake3_slot **slot)
{
	int err = blake3_desc_check(tfm, state);

	*slot = NULL;
	if (err || state->home == BLAKE3_IN_DESC)
		return err;

	*slot = blake3_slot_check_out(&tfm->slots, &state->ticket);
	return *slot ? 0 : blake3_desc_lose(state, -ESTALE);
}

static noinline_for_stack int blake3_move_to_slot(struct blake3_tfm *tfm, struct blake3_desc *state,
						  struct blake3_slot **slot)
{
	struct blake3_slot *new = blake3_slot_borrow(&tfm->slots, state);
	struct blake3_tree from = blake3_desc_tree(tfm, state), to;
	struct blake3_ctx *ctx;

	if (!new)
		return blake3_desc_lose(state, -ENOMEM);

	ctx = &new->hash.ctx;
	memcpy(ctx->key, tfm->mode.key, BLAKE3_KEY_SIZE);
	ctx->flags = tfm->mode.flags;
	ctx->len = state->len;
	to = blake3_ctx_tree(ctx);
	blake3_tree_assign(&to, &from);
	blake3_buffered_init(&new->hash, ctx, new->buffer, new->buffer ? BLAKE3_BUFFER_SIZE : 0);

	state->home = BLAKE3_IN_SLOT;
	*slot = new;
	return 0;
}

static int blake3_shash_init(struct shash_desc *desc)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(desc->tfm);
	struct blake3_desc *state = shash_desc_ctx(desc);
	struct blake3_tree tree = blake3_desc_tree(tfm, state);

	state->tag = tfm->tag;
	state->home = BLAKE3_IN_DESC;
	state->len = 0;
	blake3_zero(blake3_block(&tree, 0), BLAKE3_BLOCK_SIZE);
	return 0;
}

static int blake3_shash_update(struct shash_desc *desc, const u8 *in,
			       unsigned int len)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(desc->tfm);
	struct blake3_desc *state = shash_desc_ctx(desc);
	u64 total = state->len + len;
	struct blake3_slot *slot;
	int err;

	err = blake3_desc_resume(tfm, state, &slot);
	if (!err && !slot && total > BLAKE3_DESC_MAX_LEN)
		err = blake3_move_to_slot(tfm, state, &slot);

	if (slot) {
		blake3_buffered_update(&slot->hash, in, len);
		state->ticket = blake3_slot_park(&tfm->slots, slot, state);
	} else if (!err) {
		blake3_desc_absorb(tfm, state, in, len, NULL);
	}

	state->len = total;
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
	if (err && err != -ENOMEM && err != -ESTALE)
		return blake3_desc_end(state, err);
	if (err && len)
		WRITE_ONCE(tfm->failed, true);
	if (!err && READ_ONCE(tfm->failed))
		err = -ESTALE;

	if (err) {
		/* Linux 6.1 gives @out to a client that reads after a failed send. */
		get_random_bytes(out, BLAKE3_HASH_SIZE);
	} else if (slot) {
		blake3_buffered_update(&slot->hash, in, len);
		blake3_buffered_final(&slot->hash, out);
	} else {
		blake3_desc_absorb(tfm, state, in, len, out);
	}

	if (slot)
		blake3_slot_return(&tfm->slots, slot);
	return blake3_desc_end(state, err);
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
	struct blake3_tree tree = blake3_desc_tree(tfm, state);
	u8 *spare, *end;
	int err;

	if (state->home == BLAKE3_IN_SLOT)
		return -EOVERFLOW;
	err = blake3_desc_check(tfm, state);
	if (err)
		return err;

	/* The nodes that are not in use may hold anything. */
	spare = blake3_node(&tree, 0, blake3_nodes_used(state->len));
	end = blake3_block(&tree, 0) + (blake3_block_waits(state->len) ? 0 : BLAKE3_BLOCK_SIZE);
	memset(spare, 0, end - spare);
	memcpy(out, state, sizeof(*state));
	return 0;
}

static int blake3_shash_import(struct shash_desc *desc, const void *in)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(desc->tfm);
	struct blake3_desc *state = shash_desc_ctx(desc);
	struct blake3_tree from, to;

	memcpy(state, in, offsetof(struct blake3_desc, nodes));
	if (state->home != BLAKE3_IN_DESC || state->len > BLAKE3_DESC_MAX_LEN)
		return blake3_desc_end(state, -EINVAL);
	if (state->tag != tfm->tag)
		return blake3_desc_end(state, -EKEYREJECTED);

	/* dm-verity does this for every block, so copy only the nodes that are in use. */
	to = blake3_desc_tree(tfm, state);
	from = to;
	from.nodes = (u8 *)in + offsetof(struct blake3_desc, nodes);
	blake3_tree_assign(&to, &from);
	return 0;
}

/* Call this once the key is in place. */
static void blake3_set_mode(struct blake3_tfm *tfm, u32 flags)
{
	u8 digest[BLAKE3_HASH_SIZE];

	tfm->mode.flags = flags;
	blake3(&tfm->mode, sizeof(tfm->mode), digest);
	tfm->tag = get_unaligned_le64(digest) | 1;
	memzero_explicit(digest, sizeof(digest));
}

static int blake3_shash_setkey(struct crypto_shash *shash, const u8 *key,
			       unsigned int len)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(shash);

	if (len != BLAKE3_KEY_SIZE) {
		/* The crypto API sets this flag itself only where the key is not optional. */
		crypto_shash_set_flags(shash, CRYPTO_TFM_NEED_KEY);
		memzero_explicit(&tfm->mode, sizeof(tfm->mode));
		tfm->tag = 0;
		return -EINVAL;
	}
	memcpy(tfm->mode.key, key, BLAKE3_KEY_SIZE);
	blake3_set_mode(tfm, BLAKE3_KEYED_HASH);
	return 0;
}

static int blake3_shash_set_context(struct crypto_shash *shash,
				    const u8 *context, unsigned int len)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(shash);

	blake3_digest(blake3_iv, BLAKE3_DERIVE_KEY_CONTEXT, context, len, tfm->mode.key);
	blake3_set_mode(tfm, BLAKE3_DERIVE_KEY_MATERIAL);
	return 0;
}

static int blake3_shash_init_tfm(struct crypto_shash *shash)
{
	struct blake3_tfm *tfm = crypto_shash_ctx(shash);

	memcpy(tfm->mode.key, blake3_iv, BLAKE3_KEY_SIZE);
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
	/*
	 * In FIPS mode, the kernel panics if an unsigned module registers a hash.
	 * A kernel's own library module must load even so, because dm-verity may
	 * be linked with it and has to work with other hashes.
	 */
	if (fips_enabled) {
		pr_err("BLAKE3 is not a FIPS algorithm; boot without fips=1 to use it\n");
		return IS_MODULE(CONFIG_CRYPTO_LIB_BLAKE3) ? 0 : -EPERM;
	}
	return crypto_register_shashes(blake3_algs, ARRAY_SIZE(blake3_algs));
}

void __exit blake3_unregister_shashes(void)
{
	if (!fips_enabled)
		crypto_unregister_shashes(blake3_algs, ARRAY_SIZE(blake3_algs));
}

#ifdef BLAKE3_SHASH_APART
module_init(blake3_register_shashes);
module_exit(blake3_unregister_shashes);

MODULE_DESCRIPTION("BLAKE3 for the crypto API");
MODULE_LICENSE("Dual MIT/GPL");
#endif

MODULE_ALIAS_CRYPTO("blake3");
MODULE_ALIAS_CRYPTO("blake3-lib");
MODULE_ALIAS_CRYPTO("blake3-keyed");
MODULE_ALIAS_CRYPTO("blake3-keyed-lib");
MODULE_ALIAS_CRYPTO("blake3-derive-key");
MODULE_ALIAS_CRYPTO("blake3-derive-key-lib");
