// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Counts the calls that dm-verity, dm-integrity and fs-verity make for batches.
 *
 * User-Mode Linux has no tracer, so they are compiled to call these wrappers.
 * Entry N of /sys/module/batch_counter/parameters/calls is the number of calls
 * that hashed N blocks, and the last entry counts any longer ones.  These
 * kernels have one CPU, so plain increments will do.
 */
#include <crypto/blake3.h>
#include <linux/export.h>
#include <linux/minmax.h>
#include <linux/moduleparam.h>

#define TOO_MANY	17

static unsigned int calls[TOO_MANY + 1];
module_param_array(calls, uint, NULL, 0444);

typeof(blake3_finup_many) counted_finup_many;
typeof(blake3_finup_headed) counted_finup_headed;

void counted_finup_many(const struct blake3_ctx *prefix, const u8 *const in[],
			size_t len, size_t n, u8 out[][BLAKE3_HASH_SIZE])
{
	calls[min_t(size_t, n, TOO_MANY)]++;
	blake3_finup_many(prefix, in, len, n, out);
}

void counted_finup_headed(const struct blake3_ctx *prefix, const void *heads, size_t head_len,
			  const u8 *const in[], size_t len, size_t n, u8 out[][BLAKE3_HASH_SIZE])
{
	calls[min_t(size_t, n, TOO_MANY)]++;
	blake3_finup_headed(prefix, heads, head_len, in, len, n, out);
}
EXPORT_SYMBOL_GPL(counted_finup_headed);
