// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * While loaded, hashes from softirq and hardirq; and from the task that reads
 * the parameter "runs".  It needs no KUnit, so it works on stock kernels.
 */
#include <linux/module.h>
#include <linux/sizes.h>

#include "../../core/reference.c"
#include "../../kunit/storm.h"

static int clobber = -1;
module_param(clobber, int, 0644);
MODULE_PARM_DESC(clobber, "spoil a register from this context, to show that the test notices");

static u8 message[37 * SZ_1K], want[BLAKE3_HASH_SIZE];
static struct storm storm;

static void spoil_a_register(void)
{
#ifdef CONFIG_ARM64
	asm volatile(".inst 0x4f07e7ff");	/* movi v31.16b, #0xff */
#elif defined(CONFIG_ARM)
	u32 fpexc;

	/* The unit may be switched off. */
	asm volatile(".fpu neon; vmrs %0, fpexc" : "=r" (fpexc));
	asm volatile("vmsr fpexc, %0; vmov.i8 d31, #0xff; vmsr fpexc, %1"
		     : : "r" (fpexc | BIT(30)), "r" (fpexc));
#elif defined(CONFIG_RISCV)
	unsigned long status = csr_read_set(CSR_STATUS, SR_VS);

	asm volatile(".option push; .option arch, +v; vl1re8.v v31, (%0); .option pop"
		     : : "r" (message));
	csr_clear(CSR_STATUS, SR_VS & ~status);
#else
	asm volatile("pcmpeqd %xmm15, %xmm15");
#endif
}

static bool hash(enum storm_context context)
{
	u8 got[BLAKE3_HASH_SIZE];

	if (context == READ_ONCE(clobber))
		spoil_a_register();
	blake3(message, sizeof(message), got);
	return !memcmp(got, want, sizeof(got));
}

static int hash_and_report(char *text, const struct kernel_param *param)
{
	storm_work(&storm);
	return sysfs_emit(text, "%d %d\n", storm_runs(&storm), atomic_read(&storm.wrong));
}

static const struct kernel_param_ops runs_ops = { .get = hash_and_report };
module_param_cb(runs, &runs_ops, NULL, 0400);
MODULE_PARM_DESC(runs, "the hashes of the context that has done fewest, and all wrong digests");

static int __init blake3_storm_init(void)
{
	const struct ref_hash ref = ref_plain();

	for (size_t i = 0; i < sizeof(message); i++)
		message[i] = i % 251;
	ref_output(&ref, message, sizeof(message), 0, want, sizeof(want));
	storm_start(&storm, hash, true);
	return 0;
}
module_init(blake3_storm_init);

static void __exit blake3_storm_exit(void)
{
	storm_stop(&storm);
}
module_exit(blake3_storm_exit);

MODULE_DESCRIPTION("BLAKE3 from every context at once");
MODULE_LICENSE("Dual MIT/GPL");
