/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What a tfm remembers of streams that were lost, so that no part of one can
 * pass for a whole message.
 *
 * If finup() fails, AF_ALG may report only a short send, and start a new hash in
 * the same descriptor.  Its client then sends the rest of the message, or reads
 * the digest of nothing.  Both must fail, however often they are tried.
 *
 * The crypto API wipes the descriptor, so the tfm keeps a mark under its address.
 * By the next call, that address may belong to a new socket, whose messages should
 * not suffer.  So a mark refuses only a message that could be the rest: one that
 * is empty, or is shorter than the lost one and ends in the same byte.  Any other
 * shows that the client has moved on, and removes the mark.
 */
#ifndef _BLAKE3_MARKS_H
#define _BLAKE3_MARKS_H

#include <blake3_compat.h>
#include <linux/spinlock.h>

/* Marks are needed when memory has run out, so they are part of the tfm. */
#ifndef BLAKE3_TFM_MAX_MARKS
#define BLAKE3_TFM_MAX_MARKS	100
#endif

/* Stands for the last byte of an empty message. */
#define BLAKE3_NO_BYTE		0x100

/**
 * struct blake3_mark - what is known of the rest of a lost message
 * @holder: the address of the descriptor, which is never dereferenced
 * @max_len: the longest that the rest can be.  If the error was reported for
 *	     certain, this is 0, and the mark only fails a read that follows it.
 * @last: its last byte
 */
struct blake3_mark {
	const void *holder;
	u32 max_len;
	u32 last;
};

/**
 * struct blake3_marks - the marks of one tfm
 * @lock: protects the other fields
 * @count: how many of @marks are in use
 * @overflow_len: the greatest max_len of a mark that found no room.  Messages up
 *		  to this length fail in every descriptor, for good.
 * @marks: at most one for each holder
 */
struct blake3_marks {
	spinlock_t lock; /* irqsave: a tfm may be used from any context */
	unsigned int count;
	u32 overflow_len;
	struct blake3_mark marks[BLAKE3_TFM_MAX_MARKS];
};

/* @marks is zeroed, as a new tfm's context is. */
static inline void blake3_marks_init(struct blake3_marks *marks)
{
	spin_lock_init(&marks->lock);
}

/* This needs no lock, because the calls on one descriptor are ordered already. */
static inline bool blake3_marks_exist(const struct blake3_marks *marks)
{
	return READ_ONCE(marks->count) || READ_ONCE(marks->overflow_len);
}

/* Return whether the message that ends at @holder could be the rest of a lost one. */
static inline bool blake3_marks_refuse(struct blake3_marks *marks, const void *holder,
				       u64 len, u32 last)
{
	struct blake3_mark *mark;
	unsigned long flags;
	bool refuse;

	spin_lock_irqsave(&marks->lock, flags);
	refuse = marks->overflow_len && len <= marks->overflow_len;
	for (mark = marks->marks; mark < marks->marks + marks->count; mark++) {
		if (mark->holder != holder)
			continue;
		if (last == BLAKE3_NO_BYTE) {
			refuse = true;
		} else if (last == mark->last && len <= mark->max_len) {
			/* What is left to send can only shrink. */
			mark->max_len = len;
			refuse = true;
		} else {
			*mark = marks->marks[marks->count - 1];
			WRITE_ONCE(marks->count, marks->count - 1);
		}
		break;
	}
	spin_unlock_irqrestore(&marks->lock, flags);
	return refuse;
}

/* Return a free mark, or else one whose error was reported, or else NULL. */
static inline struct blake3_mark *blake3_marks_find_room(struct blake3_marks *marks)
{
	unsigned int i = marks->count;

	if (i < BLAKE3_TFM_MAX_MARKS) {
		WRITE_ONCE(marks->count, i + 1);
		return &marks->marks[i];
	}
	while (i--)
		if (!marks->marks[i].max_len)
			return &marks->marks[i];
	return NULL;
}

/* Mark @holder, which has no mark because blake3_marks_refuse() just let it pass. */
static inline void blake3_marks_add(struct blake3_marks *marks, const void *holder,
				    u32 max_len, u32 last)
{
	struct blake3_mark *mark;
	unsigned long flags;

	spin_lock_irqsave(&marks->lock, flags);
	mark = blake3_marks_find_room(marks);
	if (mark)
		*mark = (struct blake3_mark) { holder, max_len, last };
	else if (max_len > marks->overflow_len)
		WRITE_ONCE(marks->overflow_len, max_len);
	spin_unlock_irqrestore(&marks->lock, flags);
}

#endif /* _BLAKE3_MARKS_H */
