/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The few kernel helpers that the core uses, for building it in userspace.  This
 * takes the place of the header of the same name in compat/kernel/.
 *
 * checkpatch: ignore EXPORT_SYMBOL,MACRO_ARG_REUSE,COMPLEX_MACRO
 */
#ifndef _BLAKE3_COMPAT_H
#define _BLAKE3_COMPAT_H

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include <crypto/blake3.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define kvec	iovec

#define EXPORT_SYMBOL_GPL(symbol)
#define BLAKE3_EXPORT_FOR_TESTS(symbol)
#define BLAKE3_EXPORT_FOR_SHASH(symbol)

/* A process has stack to spare, and can give every lane a message of its own. */
#define BLAKE3_FRAME_NODES	160
#define BLAKE3_MAX_MESSAGES	BLAKE3_MAX_LANES

/* glibc has this, and musl does not. */
#ifndef __always_inline
#define __always_inline		inline __attribute__((__always_inline__))
#endif

#define __read_mostly
#define __uninitialized
#define noinline_for_stack	__attribute__((__noinline__))

#undef static_assert
#define static_assert(expr)	_Static_assert(expr, #expr)

#define likely(x)		__builtin_expect(!!(x), 1)
#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value)	__atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#define OPTIMIZER_HIDE_VAR(x)	__asm__("" : "+r" (x))
#define barrier()		__asm__ __volatile__("" : : : "memory")

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define DIV_ROUND_UP(n, d)	(((n) - 1 + (d)) / (d))
#define ALIGN(n, unit)		(DIV_ROUND_UP(n, unit) * (unit))
#define container_of(ptr, type, member) \
	((type *)((char *)(ptr) - offsetof(type, member)))

#define min_t(type, x, y)	({ type _x = (x), _y = (y); _x < _y ? _x : _y; })
#define max(x, y)		({ __typeof__((x) + (y)) _a = (x), _b = (y); _a > _b ? _a : _b; })
#define min(x, y)		min_t(__typeof__((x) + (y)), x, y)

#define lower_32_bits(x)	((u32)(x))
#define upper_32_bits(x)	((u32)((u64)(x) >> 32))

/* Where the kernel would warn, a process is stopped, and so never needs a random result. */
#define WARN_ONCE(condition, text) \
	({ if (!likely(!(condition))) { fputs("libk" text, stderr); abort(); } false; })
#define WARN_ON_ONCE(condition)	WARN_ONCE(condition, "blake3: internal error: " #condition "\n")
#define get_random_bytes(buf, len)	abort()

/* A process owns its vector registers. */
#define BLAKE3_FPU_IS_FREE	true
#define BLAKE3_MAY_LOWER_CLOCK	true
#define may_use_simd()		true
#define kernel_fpu_begin()	((void)0)
#define kernel_fpu_end()	((void)0)
#define kernel_vector_begin()	((void)0)
#define kernel_vector_end()	((void)0)
#define kernel_neon_begin()	((void)0)
#define kernel_neon_end()	((void)0)
#define blake3_neon_begin(simd)	((void)0)
#define blake3_neon_end(simd)	((void)0)

#ifdef __arm__
#include <sys/auxv.h>

#define cpu_has_neon()		(getauxval(AT_HWCAP) & HWCAP_ARM_NEON)
#define blake3_may_use_neon()	may_use_simd()
#endif

#ifdef __aarch64__
#include "arm64.h"

struct blake3_simd_state {
};
#endif

#ifdef __riscv
#include "riscv.h"
#define BLAKE3_UNALIGNED_IS_SLOW	true
#else
#define BLAKE3_UNALIGNED_IS_SLOW	false
#endif

/* The builtin also checks that the kernel has enabled the registers. */
#define boot_cpu_has(feature)	(__builtin_cpu_init(), __builtin_cpu_supports(feature))
#define X86_FEATURE_SSSE3	"ssse3"
#define X86_FEATURE_XMM4_1	"sse4.1"
#define X86_FEATURE_AVX		"avx"
#define X86_FEATURE_AVX2	"avx2"
#define X86_FEATURE_AVX512F	"avx512f"
#define X86_FEATURE_AVX512VL	"avx512vl"
#define cpu_has_xfeatures(mask, name)	true
#define blake3_cpu_prefers_ymm()	false

static inline u32 ror32(u32 word, unsigned int shift)
{
	return word >> shift | word << (32 - shift);
}

static inline unsigned int fls64(u64 x)
{
	return x ? 64 - __builtin_clzll(x) : 0;
}

/* Callers have few bits set, and the builtin may be a call into libgcc. */
static inline unsigned int hweight64(u64 x)
{
	unsigned int n;

	for (n = 0; x; n++)
		x &= x - 1;
	return n;
}

static inline bool is_power_of_2(u64 x)
{
	return x && !(x & (x - 1));
}

static inline void memzero_explicit(void *p, size_t len)
{
	/* For a known long length, gcc would use a string instruction, slow to start. */
	if (len > 128)
		OPTIMIZER_HIDE_VAR(len);
	memset(p, 0, len);
	/* The compiler must assume that the zeros are read. */
	__asm__ __volatile__("" : : "r" (p) : "memory");
}

static inline u32 get_unaligned_le32(const void *p)
{
	u32 word;

	memcpy(&word, p, sizeof(word));
	return le32toh(word);
}

static inline void put_unaligned_le32(u32 word, void *p)
{
	word = htole32(word);
	memcpy(p, &word, sizeof(word));
}

#endif /* _BLAKE3_COMPAT_H */
