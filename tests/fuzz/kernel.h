/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * As much of the kernel as module/shash.c and module/slots.c need in order to run
 * in a process with one thread.  The headers that they name all lead here.
 *
 * checkpatch: ignore MACRO_ARG_REUSE
 */
#ifndef _BLAKE3_FUZZ_KERNEL_H
#define _BLAKE3_FUZZ_KERNEL_H

#include "../core/harness.h"

/* A limit that a few calls can reach. */
#define BLAKE3_TFM_MAX_SLOTS		2

/* What takes the place of a digest that was lost. */
#define RANDOM_BYTE			0xa5
#undef get_random_bytes
#define get_random_bytes(buf, len)	memset(buf, RANDOM_BYTE, len)

#define noinline			noinline_for_stack
#define unlikely(condition)		(condition)
#define U32_MAX				UINT32_MAX
#define __init
#define __exit
#define fips_enabled			0
#define IS_MODULE(option)		0
#define pr_err(format)
#define THIS_MODULE			NULL
#define MODULE_ALIAS_CRYPTO(name)	static_assert(sizeof(name))
#define BLAKE3_SHASH_CORE_OPS(...)

#define SZ_2K		(2 << 10)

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
#define atomic_dec(p)			(--*(p))
#define atomic64_inc_return(p)		(++*(p))
#define atomic_set_release(p, value)	(*(p) = (value))
#define atomic_xchg(p, value)		__atomic_exchange_n(p, value, __ATOMIC_RELAXED)
#define atomic_add_unless(p, n, limit)	(*(p) != (limit) && (*(p) += (n), true))

#define spinlock_t			bool
#define spin_lock_init(lock)		(*(lock) = false)
#define spin_lock_irqsave(lock, flags)	((flags) = change_lock(lock, true))
#define spin_unlock_irqrestore(lock, flags) change_lock(lock, !(flags))

bool change_lock(bool *lock, bool held);

#define gfp_t		unsigned int
#define GFP_ATOMIC	1
#define GFP_NOWAIT	2
#define __GFP_NOWARN	4
#define __GFP_ACCOUNT	8

void *kmalloc(size_t size, gfp_t gfp);
void kfree_sensitive(void *p);

/* A list stands in for the red-black tree. */
struct rb_node {
	struct rb_node *next;
};

struct rb_root {
	struct rb_node *first;
};

#define rb_entry_safe(node, type, member) ((node) ? container_of(node, type, member) : NULL)

struct rb_node *rb_find(const void *key, const struct rb_root *root,
			int (*compare)(const void *, const struct rb_node *));
void rb_add(struct rb_node *node, struct rb_root *root,
	    bool (*less)(struct rb_node *, const struct rb_node *));
void rb_erase(struct rb_node *node, struct rb_root *root);

struct list_head {
	struct list_head *prev, *next;
};

#define INIT_LIST_HEAD(head)		(*(head) = (struct list_head) { head, head })
#define list_first_entry(head, type, member) container_of((head)->next, type, member)
#define list_for_each_entry_safe(object, later, head, member)				\
	for (struct list_head *at = (head)->next;					\
	     at != (head) && ((later) = container_of(at, typeof(*(object)), member),	\
			      (object) = (later), at = at->next);)

void list_add_tail(struct list_head *link, struct list_head *head);
void list_del(struct list_head *link);

#define HASH_MAX_DESCSIZE		368
#define CRYPTO_ALG_OPTIONAL_KEY		1
#define CRYPTO_TFM_NEED_KEY		1

struct crypto_shash {
	const struct shash_alg *alg;
	u32 flags;
	u64 ctx[];
};

struct shash_desc {
	struct crypto_shash *tfm;
	u64 ctx[];
};

#define crypto_shash_ctx(tfm)	((void *)(tfm)->ctx)
#define crypto_shash_set_flags(tfm, set) ((tfm)->flags |= (set))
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
 * @failed: how often it has failed
 * @requests: how often memory or a lock has been asked for
 * @locked: whether a lock is held
 * @allocations: how many are yet to be freed
 */
struct mock_kernel {
	const struct shash_alg *algs;
	u32 failures;
	unsigned long failed;
	unsigned long requests;
	bool locked;
	unsigned long allocations;
};

extern struct mock_kernel kernel;

#endif /* _BLAKE3_FUZZ_KERNEL_H */
