/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Every difference between the kernels we support, from Linux 6.1 on.  Where a
 * change brought a macro with it, the test is for that, so that
 * backports are covered too.
 *
 * The sources that libkblake3 shares get all their kernel headers from here.
 * Its build gets a header of the same name from compat/user/ instead.
 *
 * checkpatch: ignore LINUX_VERSION_CODE,CONSTANT_COMPARISON
 */
#ifndef _BLAKE3_COMPAT_H
#define _BLAKE3_COMPAT_H

#include <crypto/internal/hash.h>
#include <linux/bitops.h>
#include <linux/bug.h>
#include <linux/cache.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/linkage.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/string.h>
#include <linux/uio.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "blake3 needs Linux 6.1 or later: build it for a newer kernel"
#endif

/* Moved in 6.12. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* New in 6.9. */
#ifndef __uninitialized
#if __has_attribute(__uninitialized__)
#define __uninitialized __attribute__((__uninitialized__))
#else
#define __uninitialized
#endif
#endif

/* Debian 12's sparse does not know this builtin. */
#ifdef __CHECKER__
#define __builtin_assume_aligned(pointer, alignment) (pointer)
#endif

/* EXPORT_SYMBOL_IF_KUNIT() came in 6.2, and its namespace changed form in 6.13. */
#if IS_ENABLED(CONFIG_KUNIT)
#define BLAKE3_EXPORT_FOR_TESTS(symbol) EXPORT_SYMBOL_GPL(symbol)
#else
#define BLAKE3_EXPORT_FOR_TESTS(symbol)
#endif

/* The shash needs a few inner calls when it is a module of its own. */
#ifdef BLAKE3_SHASH_APART
#define BLAKE3_EXPORT_FOR_SHASH(symbol) EXPORT_SYMBOL_GPL(symbol)
#else
#define BLAKE3_EXPORT_FOR_SHASH(symbol)
#endif

/* Since 6.16, hmac() takes only a hash with export_core() and import_core(). */
#ifdef CRYPTO_AHASH_ALG_NO_EXPORT_CORE
#define BLAKE3_SHASH_CORE_OPS(export, import) \
	.export_core = (export), .import_core = (import),
#else
#define BLAKE3_SHASH_CORE_OPS(export, import)
#endif

/* The new name is in every 6.18, and the old one warns since 7.2. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 18, 0)
#define blake3_unbound_wq	system_dfl_wq
#else
#define blake3_unbound_wq	system_unbound_wq
#endif

/* Opening an FPU section saves the user's registers, which a short job cannot repay. */
#define BLAKE3_FPU_IS_FREE	false

/* A lower clock would outlast our work, and slow a task that never asked for it. */
#define BLAKE3_MAY_LOWER_CLOCK	false

#define BLAKE3_UNALIGNED_IS_SLOW \
	(!IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS) && !IS_ENABLED(CONFIG_UML))

#if defined(BLAKE3_ARCH) && defined(CONFIG_UML)
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>
#include <linux/bottom_half.h>

/*
 * User-Mode Linux is a process, whose registers the host looks after.  But an FPU
 * section must still have its CPU to itself, for the sake of the scratch space.
 */
#undef kernel_fpu_begin
#undef kernel_fpu_end
#define may_use_simd()			(!in_hardirq())
#define kernel_fpu_begin()		(irqs_disabled() ? (void)0 : local_bh_disable())
#define kernel_fpu_end()		(irqs_disabled() ? (void)0 : local_bh_enable())
#define cpu_has_xfeatures(mask, name)	true
#define blake3_cpu_prefers_ymm()	false
#elif defined(BLAKE3_ARCH) && defined(CONFIG_X86)
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>
#include <asm/simd.h>

/* New in 6.15.  The glue knows the CPUs that were on the list by then. */
#ifdef X86_FEATURE_PREFER_YMM
#define blake3_cpu_prefers_ymm()	boot_cpu_has(X86_FEATURE_PREFER_YMM)
#else
#define blake3_cpu_prefers_ymm()	false
#endif
#elif defined(BLAKE3_ARCH) && defined(CONFIG_ARM64)
#include <asm/cputype.h>
#include <asm/neon.h>
#include <asm/simd.h>
#include <linux/cpumask.h>
#include <linux/smp.h>

#include "blake3_cpus.h"

/* Since 6.19, the caller provides room for the registers. */
#ifdef scoped_ksimd
struct blake3_simd_state {
	struct user_fpsimd_state regs;
};

#define blake3_neon_begin(simd)	kernel_neon_begin(&(simd)->regs)
#define blake3_neon_end(simd)	kernel_neon_end(&(simd)->regs)
#else
struct blake3_simd_state {
};

#define blake3_neon_begin(simd)	kernel_neon_begin()
#define blake3_neon_end(simd)	kernel_neon_end()
#endif
#elif defined(BLAKE3_ARCH) && defined(CONFIG_ARM)
#include <asm/simd.h>
/* Where <asm/simd.h> has scoped_ksimd(), it has included this, which has no guard. */
#ifndef cpu_has_neon
#include <asm/neon.h>
#endif

/* A section may end by enabling softirqs, which 6.12's may_use_simd() overlooks. */
#define blake3_may_use_neon()	(may_use_simd() && !irqs_disabled())
#ifndef CONFIG_KERNEL_MODE_NEON
#undef cpu_has_neon
#define cpu_has_neon()		false
#define kernel_neon_begin()	((void)0)
#define kernel_neon_end()	((void)0)
#endif
#elif defined(BLAKE3_ARCH) && defined(CONFIG_RISCV)
#include <asm/simd.h>
#include <asm/vector.h>

/* Before 6.9, vectors were for processes alone, or their length could not be asked. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
#define blake3_cpu_has_rvv()	(has_vector() && riscv_vector_vlen() >= 128)
#define blake3_cpu_has_vror()	riscv_isa_extension_available(NULL, ZVKB)
#else
#define blake3_cpu_has_rvv()	false
#define blake3_cpu_has_vror()	false
#define kernel_vector_begin()	((void)0)
#define kernel_vector_end()	((void)0)
#endif
#endif

#endif /* _BLAKE3_COMPAT_H */
