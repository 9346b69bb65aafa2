/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Storage that a tfm lends to streams which outgrow their descriptors.
 */
#ifndef _BLAKE3_SLOTS_H
#define _BLAKE3_SLOTS_H

#include <crypto/blake3.h>
#include <linux/atomic.h>
#include <linux/rbtree.h>
#include <linux/spinlock.h>

/* How many slots a tfm keeps between calls, which comes to 8 MiB.  The fuzzer has fewer. */
#ifndef BLAKE3_TFM_MAX_SLOTS
#define BLAKE3_TFM_MAX_SLOTS	4096
#endif

/* How many of a tfm's slots may have a buffer.  The others are only slower. */
#define BLAKE3_TFM_MAX_BUFFERS	8

/**
 * struct blake3_ticket - a descriptor's claim on a slot
 * @holder: where the descriptor was when it last used the slot.  This is only
 *	    a name, and is never dereferenced.
 * @serial: unique to that use, so that of two copies only the first goes on
 */
struct blake3_ticket {
	const void *holder;
	u64 serial;
};

/**
 * struct blake3_slot - the state of one long stream
 * @node: its place among the parked slots, by holder
 * @link: its place among them, by time of last use
 * @ticket: the only ticket that can check it out
 * @buffer: %BLAKE3_BUFFER_SIZE bytes in which to gather input, or NULL
 * @hash: the stream
 */
struct blake3_slot {
	struct rb_node node;
	struct list_head link;
	struct blake3_ticket ticket;
	void *buffer;
	struct blake3_buffered hash;
};

/**
 * struct blake3_slots - the slots of one tfm
 * @lock: protects @parked, @idle and @nparked
 * @parked: the slots that are between calls, at most one for each holder
 * @idle: the same slots, with the one that has been idle for longest first
 * @nparked: how many those are
 * @nbuffers: how many slots have a buffer
 * @spare_lent: whether @spare is in use
 * @spare: the slot to lend when none can be allocated
 */
struct blake3_slots {
	spinlock_t lock; /* irqsave: a tfm may be used from any context */
	struct rb_root parked;
	struct list_head idle;
	unsigned int nparked;
	atomic_t nbuffers;
	atomic_t spare_lent;
	struct blake3_slot spare;
};

void blake3_slots_init(struct blake3_slots *slots);
void blake3_slots_destroy(struct blake3_slots *slots);

struct blake3_slot *blake3_slot_borrow(struct blake3_slots *slots, const void *holder);
struct blake3_slot *blake3_slot_check_out(struct blake3_slots *slots,
					  const struct blake3_ticket *ticket);
struct blake3_ticket blake3_slot_park(struct blake3_slots *slots,
				      struct blake3_slot *slot,
				      const void *holder);
void blake3_slot_return(struct blake3_slots *slots, struct blake3_slot *slot);

#endif /* _BLAKE3_SLOTS_H */
