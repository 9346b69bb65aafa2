/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The work that the benchmarks time or model.  An implementation is a function that does
 * the work, in the fastest way that its interface allows.
 *
 * checkpatch: ignore MACRO_ARG_REUSE
 */
#ifndef _BENCH_WORK_H
#define _BENCH_WORK_H

#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#define MAX_MESSAGES	1024

/* bench/speed.py has the same structure. */
struct work {
	const uint8_t *in;	/* the messages, one after another */
	uint8_t *out;		/* their results */
	size_t length;		/* the size of each message */
	size_t salt;		/* how many bytes from the start of @in go before each message */
	size_t messages;
	size_t update;		/* the size of each update, or 0 for a whole message */
	size_t output;		/* the size of each result */
	size_t piece;		/* the size of all but the last of @pieces, or 0 */
	const struct iovec *pieces;	/* a scattered copy of the message, to use instead */
	size_t npieces;
};

/* The implementation for a hash that has only init, update and final. */
#define DEFINE_IMPLEMENTATION(name, type, init_fn, update_fn, final_fn)	\
void name(const struct work *w)						\
{									\
	size_t step = w->update ?: w->length;				\
	type ctx;							\
									\
	for (size_t i = 0; i < w->messages; i++) {			\
		init_fn(&ctx);						\
		if (w->salt)						\
			update_fn(&ctx, w->in, w->salt);		\
		for (size_t n = 0; n < w->npieces; n++)			\
			update_fn(&ctx, w->pieces[n].iov_base, w->pieces[n].iov_len); \
		for (size_t at = 0; !w->piece && at < w->length; at += step) \
			update_fn(&ctx, w->in + i * w->length + at, step); \
		final_fn(&ctx, w->out + i * w->output);			\
	}								\
}

#endif /* _BENCH_WORK_H */
