/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * As much of the kernel as blake3_shash.c and blake3_slots.c need in order to run
 * in a process with one thread.  The headers that they name all lead here.
 *
 * checkpatch: ignore MACRO_ARG_REUSE
 */
#ifndef _BLAKE3_FUZZ_KERNEL_H
#define _BLAKE3_FUZZ_KERNEL_H

#include "../core/harness.h"

#define __init
#define __exit
#define likely(x)			(x)
#define unlikely(x)			(x)
#define THIS_MODULE			NULL
#define MODULE_ALIAS_CRYPTO(name)	static_assert(sizeof(name))
#define BLAKE3_SHASH_CORE_OPS(...)

#define SZ_2K		(2 << 10)
#define SZ_16M		(16 << 20)

static inline u64 get_unaligned_le64(const u8 *p)
{
	return get_unaligned_le32(p) | (u64)get_unaligned_le32(p + 4) << 32;
}

static inline void memcpy_and_pad(void *to, size_t size, const void *from, size_t len, int pad)
{
	expect(len <= size);
	memset(to, pad, size);
	memcpy(to, from, len);
}

#define atomic_t			int
#define atomic64_t			long long
#define ATOMIC_INIT(value)		(value)
#define atomic_inc(p)			(++*(p))
#define atomic64_inc_return(p)		(++*(p))

static inline int atomic_dec_if_positive(int *p)
{
	return *p > 0 ? --*p : -1;
}

#define spinlock_t			bool
#define spin_lock_init(lock)		(*(lock) = false)
#define spin_lock_irqsave(lock, flags)	((flags) = change_lock(lock, true))
#define spin_unlock_irqrestore(lock, flags) change_lock(lock, !(flags))

static inline bool change_lock(bool *lock, bool held)
{
	expect(*lock != held);
	*lock = held;
	return held;
}

#define gfp_t		unsigned int
#define GFP_ATOMIC	1
#define GFP_NOWAIT	2
#define __GFP_NOWARN	4

void *kmalloc(size_t size, gfp_t gfp);
void kfree_sensitive(void *p);

/* Every key goes to the one bucket, so that a lookup meets all it must pass over. */
struct hlist_node {
	struct hlist_node *next, *prev;
};

#define DECLARE_HASHTABLE(name, ...)	struct hlist_node name[1]
#define hash_init(table)		((table)->next = NULL)

static inline void hash_add(struct hlist_node *table, struct hlist_node *node, unsigned long key)
{
	*node = (struct hlist_node) { table->next, table };
	if (node->next)
		node->next->prev = node;
	table->next = node;
}

static inline void hash_del(struct hlist_node *node)
{
	node->prev->next = node->next;
	if (node->next)
		node->next->prev = node->prev;
	*node = (struct hlist_node) {};
}

/* Set *@cursor to the node after the one it names, and return that one's object. */
static inline void *hash_step(struct hlist_node **cursor, size_t offset)
{
	struct hlist_node *node = *cursor;

	if (!node)
		return NULL;
	*cursor = node->next;
	return (char *)node - offset;
}

#define hash_walk(table, object, member, ...)					\
	for (struct hlist_node *_at = ((void)(__VA_ARGS__), (table)->next);	\
	     (*&(object) = hash_step(&_at, offsetof(typeof(*(object)), member)));)
#define hash_for_each(table, bucket, object, member) \
	hash_walk(table, object, member, &(bucket))
#define hash_for_each_safe(table, bucket, tmp, object, member) \
	hash_walk(table, object, member, (void)&(bucket), &(tmp))
#define hash_for_each_possible(table, object, member, key) \
	hash_walk(table, object, member, key)
#define hash_for_each_possible_safe(table, object, tmp, member, key) \
	hash_walk(table, object, member, (void)&(tmp), key)

#define HASH_MAX_DESCSIZE		368
#define CRYPTO_ALG_OPTIONAL_KEY		1

struct crypto_shash {
	const struct shash_alg *alg;
	u64 ctx[];
};

struct shash_desc {
	struct crypto_shash *tfm;
	u64 ctx[];
};

#define crypto_shash_ctx(tfm)	((void *)(tfm)->ctx)
#define shash_desc_ctx(desc)	((void *)(desc)->ctx)

struct shash_alg {
	struct {
		const char *cra_name, *cra_driver_name;
		unsigned int cra_priority, cra_flags, cra_blocksize, cra_ctxsize;
		void *cra_module;
	} base;
	unsigned int digestsize, descsize, statesize;
	int (*init_tfm)(struct crypto_shash *tfm);
	void (*exit_tfm)(struct crypto_shash *tfm);
	int (*setkey)(struct crypto_shash *tfm, const u8 *key, unsigned int len);
	int (*init)(struct shash_desc *desc);
	int (*update)(struct shash_desc *desc, const u8 *in, unsigned int len);
	int (*final)(struct shash_desc *desc, u8 *out);
	int (*finup)(struct shash_desc *desc, const u8 *in, unsigned int len, u8 *out);
	int (*digest)(struct shash_desc *desc, const u8 *in, unsigned int len, u8 *out);
	int (*export)(struct shash_desc *desc, void *out);
	int (*import)(struct shash_desc *desc, const void *in);
};

int crypto_register_shashes(struct shash_alg *algs, int count);
void crypto_unregister_shashes(struct shash_alg *algs, int count);

/**
 * struct mock_kernel - what the fuzzer can see and set
 * @algs: the algorithms that are registered
 * @failures: kmalloc() fails for each bit set, from bit 0 up
 * @failed: how often it has
 * @allocations: how many are yet to be freed
 */
struct mock_kernel {
	const struct shash_alg *algs;
	u32 failures;
	unsigned long failed;
	unsigned long allocations;
};

extern struct mock_kernel kernel;

#endif /* _BLAKE3_FUZZ_KERNEL_H */
