// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * KUnit suite for the verifying decoder, single nodes and the stateful hash object.
 */
#include <kunit/test.h>
#include <linux/irqflags.h>
#include <linux/module.h>

#include "../trials.h"

/* Enough for flips and cuts of a tree with a parent, and still quick under emulation. */
#define EFFORT	205

static void describe(const struct stream_check *check, char *desc)
{
	strscpy(desc, check->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(check, stream_checks, describe);

static int reset(struct kunit *test)
{
	fault = NULL;
	dice.state = 0;
	return 0;
}

static void test_check(struct kunit *test)
{
	const struct stream_check *check = test->param_value;

	KUNIT_EXPECT_STREQ(test, check->run(EFFORT) ?: "", "");
}

static void test_with_interrupts_off(struct kunit *test)
{
	unsigned long flags;
	int ret;

	encode_whole(BLAKE3_COMBINED, 40000);
	local_irq_save(flags);
	ret = decode_model(4096, 4096);
	local_irq_restore(flags);
	KUNIT_EXPECT_EQ(test, ret, 0);
	KUNIT_EXPECT_STREQ(test, fault ?: "", "");
}

static struct kunit_case blake3_stream_cases[] = {
	KUNIT_CASE_PARAM(test_check, check_gen_params),
	KUNIT_CASE(test_with_interrupts_off),
	{}
};

static struct kunit_suite blake3_stream_suite = {
	.name = "blake3_stream",
	.init = reset,
	.test_cases = blake3_stream_cases,
};

kunit_test_suite(blake3_stream_suite);

MODULE_DESCRIPTION("KUnit tests for BLAKE3 verified streaming");
MODULE_LICENSE("Dual MIT/GPL");
