// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Hashing from task, softirq and hardirq at once, and from more threads than CPUs.
 */
#include <linux/workqueue.h>

#include "common.h"
#include "storm.h"

#define RUNS		20
#define MESSAGE_LEN	(18 * SZ_1K + 1)
#define BOUND		(255 * SZ_1K)

static struct storm storm;
static u8 want[STORM_CONTEXTS][32];

static void weather_storm(struct kunit *test, bool (*work)(enum storm_context), bool raw)
{
	unsigned long deadline = jiffies + 300 * HZ;

	migrate_disable();
	storm_start(&storm, work, raw);
	while (storm_runs(&storm) < RUNS && time_before(jiffies, deadline))
		storm_work(&storm);
	storm_stop(&storm);
	migrate_enable();

	KUNIT_EXPECT_GE(test, storm_runs(&storm), RUNS);
	KUNIT_EXPECT_EQ_MSG(test, atomic_read(&storm.wrong), 0, "on %s", backend_id);
}

static bool hash_own_message(enum storm_context context)
{
	u8 got[32];

	blake3(noise + context, MESSAGE_LEN, got);
	return !memcmp(got, want[context], 32);
}

static void messages_in_every_context(struct kunit *test)
{
	const struct ref_hash ref = ref_plain();

	for (int i = 0; i < STORM_CONTEXTS; i++)
		ref_output(&ref, noise + i, MESSAGE_LEN, 0, want[i], 32);
	for_each_backend()
		weather_storm(test, hash_own_message, true);
}

/* There is one for each context, so one is always free. */
static struct relay {
	struct blake3_ctx ctx;
	size_t done;
} *relays;
static unsigned long relays_taken;
static atomic_t next_relay;

/* Take the next step of a hash that other contexts have worked on. */
static bool continue_relay(enum storm_context context)
{
	struct relay *relay;
	unsigned int i;
	size_t piece;
	bool right = true;
	u8 got[32];

	do {
		i = atomic_inc_return(&next_relay) % STORM_CONTEXTS;
	} while (test_and_set_bit_lock(i, &relays_taken));
	relay = &relays[i];

	if (!relay->done)
		blake3_init(&relay->ctx);
	piece = min_t(size_t, MESSAGE_LEN - relay->done, 4000 + 700 * context);
	blake3_update(&relay->ctx, noise + relay->done, piece);
	relay->done = (relay->done + piece) % MESSAGE_LEN;
	if (!relay->done) {
		blake3_final(&relay->ctx, got);
		right = !memcmp(got, want[0], 32);
	}
	clear_bit_unlock(i, &relays_taken);
	return right;
}

static void one_hash_across_contexts(struct kunit *test)
{
	const struct ref_hash ref = ref_plain();

	relays = test_alloc(test, STORM_CONTEXTS * sizeof(*relays));
	ref_output(&ref, noise, MESSAGE_LEN, 0, want[0], 32);
	for_each_backend()
		weather_storm(test, continue_relay, true);
}

static struct crypto_shash *tfm;
static void *state_at_bound;

/* Borrow a slot of the common tfm, use it for several calls, and give it back. */
static bool finish_long_stream(enum storm_context context)
{
	SHASH_DESC_ON_STACK(desc, tfm);
	const u8 *in = noise + BOUND;
	u8 got[32];

	desc->tfm = tfm;
	return !crypto_shash_import(desc, state_at_bound) &&
	       !crypto_shash_update(desc, in, SZ_4K) &&
	       !crypto_shash_update(desc, in + SZ_4K, SZ_4K) &&
	       !crypto_shash_finup(desc, in + SZ_8K, context, got) &&
	       !memcmp(got, want[context], 32);
}

static void prepare_long_streams(struct kunit *test)
{
	const struct ref_hash ref = ref_plain();
	struct shash_desc *desc;

	tfm = test_tfm(test, "blake3");
	desc = test_desc(test, tfm);
	state_at_bound = test_alloc(test, PAGE_SIZE);
	KUNIT_ASSERT_FALSE(test, crypto_shash_init(desc) ||
			   crypto_shash_update(desc, noise, BOUND) ||
			   crypto_shash_export(desc, state_at_bound));
	for (int i = 0; i < STORM_CONTEXTS; i++)
		ref_output(&ref, noise, BOUND + SZ_8K + i, 0, want[i], 32);
}

static void long_streams_in_every_context(struct kunit *test)
{
	prepare_long_streams(test);
	/* Slots need a spinlock_t and kmalloc(). */
	weather_storm(test, finish_long_stream, false);
}

struct worker {
	struct work_struct work;
	unsigned int number;
	unsigned int right;
};

static void work_on_streams(struct work_struct *work)
{
	struct worker *worker = container_of(work, struct worker, work);

	for (int n = 0; n < RUNS; n++) {
		worker->right += finish_long_stream(worker->number % STORM_CONTEXTS);
		if (n % 4 == 3)
			schedule_timeout_uninterruptible(1);
	}
}

static void more_threads_than_cpus(struct kunit *test)
{
	unsigned int n = 4 * num_online_cpus() + 4;
	struct worker *workers = test_alloc(test, n * sizeof(*workers));

	prepare_long_streams(test);
	for (int i = 0; i < n; i++) {
		workers[i].number = i;
		INIT_WORK(&workers[i].work, work_on_streams);
		queue_work(blake3_unbound_wq, &workers[i].work);
	}
	for (int i = 0; i < n; i++) {
		flush_work(&workers[i].work);
		KUNIT_EXPECT_EQ(test, workers[i].right, RUNS);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(messages_in_every_context),
	KUNIT_CASE(one_hash_across_contexts),
	KUNIT_CASE_SLOW(long_streams_in_every_context),
	KUNIT_CASE_SLOW(more_threads_than_cpus),
	{}
};

BLAKE3_SUITE(context, cases);
