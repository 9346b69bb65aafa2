// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Time hashes through the shash calls that dm-verity and AF_ALG make.  Loading
 * the module runs them in turns and logs the best turn of each, as lines of
 * "work,bytes,algorithm,nanoseconds".
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <crypto/hash.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#define MAX_ALGS	8
#define MAX_LEN		SZ_1M
#define SALT_SIZE	32
#define PIECE_SIZE	SZ_4K
#define TURNS		300
#define TURN_BYTES	SZ_512K

static char *algs[MAX_ALGS] = { "blake3", "sha256" };
static int nalgs = 2;
module_param_array(algs, charp, &nalgs, 0444);
MODULE_PARM_DESC(algs, "the hashes to compare (default: blake3,sha256)");

struct entrant {
	struct crypto_shash *tfm;
	u8 *salted;	/* the exported state after the salt */
	u64 best_ns;
};

struct race {
	const char *name;
	int (*run)(struct shash_desc *desc, const u8 *salted, const u8 *in,
		   unsigned int len, u8 *out);
	unsigned int len;
};

static int run_hash(struct shash_desc *desc, const u8 *salted, const u8 *in,
		    unsigned int len, u8 *out)
{
	return crypto_shash_digest(desc, in, len, out);
}

/* As dm-verity does since Linux 6.11. */
static int run_salted(struct shash_desc *desc, const u8 *salted, const u8 *in,
		      unsigned int len, u8 *out)
{
	return crypto_shash_import(desc, salted) ?: crypto_shash_finup(desc, in, len, out);
}

/* As AF_ALG does. */
static int run_pieces(struct shash_desc *desc, const u8 *salted, const u8 *in,
		      unsigned int len, u8 *out)
{
	int err = crypto_shash_init(desc);
	unsigned int i;

	for (i = 0; i < len && !err; i += PIECE_SIZE)
		err = crypto_shash_update(desc, in + i, PIECE_SIZE);
	return err ?: crypto_shash_final(desc, out);
}

static const struct race races[] = {
	{ "hash", run_hash, 64 },
	{ "hash", run_hash, SZ_1K },
	{ "hash", run_hash, SZ_4K },
	{ "hash", run_hash, SZ_64K },
	{ "hash", run_hash, SZ_1M },
	{ "salted", run_salted, SZ_4K },
	{ "pieces", run_pieces, SZ_1M },
};

static int take_turn(struct entrant *e, const struct race *race, const u8 *in)
{
	unsigned int calls = DIV_ROUND_UP(TURN_BYTES, race->len), i;
	SHASH_DESC_ON_STACK(desc, e->tfm);
	u8 out[HASH_MAX_DIGESTSIZE];
	u64 start = ktime_get_ns();
	int err = 0;

	desc->tfm = e->tfm;
	for (i = 0; i < calls && !err; i++)
		err = race->run(desc, e->salted, in, race->len, out);
	e->best_ns = min(e->best_ns, div_u64(ktime_get_ns() - start, calls));
	cond_resched();
	return err;
}

static int run_race(struct entrant *entrants, const struct race *race, const u8 *in)
{
	int turn, i, err;

	for (i = 0; i < nalgs; i++)
		entrants[i].best_ns = U64_MAX;
	for (turn = 0; turn < TURNS; turn++) {
		for (i = 0; i < nalgs; i++) {
			err = take_turn(&entrants[i], race, in);
			if (err)
				return err;
		}
	}
	for (i = 0; i < nalgs; i++)
		pr_info("%s,%u,%s,%llu\n", race->name, race->len,
			crypto_shash_driver_name(entrants[i].tfm), entrants[i].best_ns);
	return 0;
}

static int enter(struct entrant *e, const char *name, const u8 *salt)
{
	struct crypto_shash *tfm = crypto_alloc_shash(name, 0, 0);
	SHASH_DESC_ON_STACK(desc, tfm);

	if (IS_ERR(tfm)) {
		pr_err("no hash \"%s\" (%pe): load its module, or change algs=\n", name, tfm);
		return PTR_ERR(tfm);
	}
	e->tfm = tfm;
	e->salted = kmalloc(crypto_shash_statesize(tfm), GFP_KERNEL);
	if (!e->salted)
		return -ENOMEM;
	desc->tfm = tfm;
	return crypto_shash_init(desc) ?: crypto_shash_update(desc, salt, SALT_SIZE) ?:
	       crypto_shash_export(desc, e->salted);
}

static int __init blake3_bench_init(void)
{
	struct entrant entrants[MAX_ALGS] = {};
	u8 *in = kvmalloc(MAX_LEN, GFP_KERNEL);
	int err = 0, i;

	if (!in)
		return -ENOMEM;
	get_random_bytes(in, MAX_LEN);

	for (i = 0; i < nalgs && !err; i++)
		err = enter(&entrants[i], algs[i], in);
	for (i = 0; i < ARRAY_SIZE(races) && !err; i++)
		err = run_race(entrants, &races[i], in);

	for (i = 0; i < nalgs; i++) {
		crypto_free_shash(entrants[i].tfm);
		kfree(entrants[i].salted);
	}
	kvfree(in);
	return err;
}
module_init(blake3_bench_init);

static void __exit blake3_bench_exit(void)
{
}
module_exit(blake3_bench_exit);

MODULE_DESCRIPTION("Benchmark of BLAKE3 and other hashes through the crypto API");
MODULE_LICENSE("Dual MIT/GPL");
