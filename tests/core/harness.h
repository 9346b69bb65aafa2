/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the C checks of the core share.
 */
#ifndef _BLAKE3_HARNESS_H
#define _BLAKE3_HARNESS_H

#include "reference.h"
#include "watch.h"

#define KIB		((size_t)1024)
#define NOISE_SIZE	(3072 * KIB)

/* Seeded random bytes, aligned to a page. */
extern u8 noise[NOISE_SIZE];

/* How many random cases to try where a native run tries @n. */
unsigned int rounds(unsigned int n);
extern unsigned int effort_percent;

/* Start the random numbers afresh; seed() makes new noise too. */
void seed(u64 value);
void reseed(u64 value);
u64 random64(void);
size_t below(size_t limit);
size_t random_len(size_t most);
const u8 *random_input(size_t len);

/* Each backend, under the rules of the kernel and then of a process. */
bool use_backend(unsigned int turn);
#define for_each_backend() \
	for (unsigned int _turn = 0; use_backend(_turn); _turn++)

/* Start a hash and its reference in a random mode. */
struct ref_hash start_hash(struct blake3_ctx *ctx);
void skip_input(struct blake3_ctx *ctx, struct ref_hash *ref, u64 len);
void update_in_pieces(struct blake3_ctx *ctx, const u8 *in, size_t len);

/* Name the case in hand, for the message if it fails. */
void describe(const char *format, ...) __attribute__((format(printf, 1, 2)));
void fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

#define expect(condition) \
	((condition) ? (void)0 : fail("%s:%d: %s", __FILE__, __LINE__, #condition))

void expect_bytes(const void *got, const void *want, size_t len);
void expect_filled(const void *got, u8 value, size_t len);
void expect_digest(const struct blake3_ctx *ctx, const u8 want[BLAKE3_HASH_SIZE]);

/* Define a check, which main.c runs by name. */
void register_check(const char *name, void (*run)(void));
#define CHECK(name)							\
	static void check_##name(void);					\
	static void __attribute__((constructor)) register_##name(void)	\
	{								\
		register_check(#name, check_##name);			\
	}								\
	static void check_##name(void)

#endif /* _BLAKE3_HARNESS_H */
