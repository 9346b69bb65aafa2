/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Storage that a tfm lends to streams which outgrow their descriptors.
 */
#ifndef _BLAKE3_SLOTS_H
#define _BLAKE3_SLOTS_H

#include <crypto/blake3.h>
#include <linux/hashtable.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

/* The longest stream that is sure to fit in a descriptor. */
#define BLAKE3_DESC_MAX_LEN	(255 * BLAKE3_CHUNK_SIZE)

/* Limits for each tfm. */
#define BLAKE3_TFM_MAX_SLOTS	1024
#define BLAKE3_TFM_MAX_BUFFERS	8

/* Limits for all tfms together, not counting the slot inside each. */
#define BLAKE3_SLOTS_BUDGET	SZ_16M
#define BLAKE3_BUFFERS_BUDGET	SZ_16M

/**
 * struct blake3_ticket - a descriptor's claim on a slot
 * @holder: where the descriptor was when it last used the slot; only a name
 * @serial: unique to that use, so that of two copies only the first goes on
 */
struct blake3_ticket {
	const void *holder;
	u64 serial;
};

struct blake3_slot {
	struct hlist_node link;
	struct blake3_ticket ticket;
	void *buffer;
	struct blake3_buffered hash;
};

/**
 * struct blake3_slots - the slots of one tfm
 * @lock: protects all but the contents of a slot that is checked out
 * @nslots: slots on loan, @spare included
 * @nbuffers: how many of them have a staging buffer
 * @spare_lent: whether @spare is on loan
 * @parked: the slots on loan but not checked out, by holder
 * @spare: a slot that needs no allocation
 */
struct blake3_slots {
	spinlock_t lock; /* irqsave: a tfm may be used from any context */
	unsigned int nslots;
	unsigned int nbuffers;
	bool spare_lent;
	DECLARE_HASHTABLE(parked, 5);
	struct blake3_slot spare;
};

void blake3_slots_init(struct blake3_slots *slots);
void blake3_slots_destroy(struct blake3_slots *slots);
void blake3_slots_forget(struct blake3_slots *slots, const void *holder);

struct blake3_slot *blake3_slot_borrow(struct blake3_slots *slots, bool needed);
struct blake3_slot *blake3_slot_check_out(struct blake3_slots *slots,
					  const struct blake3_ticket *ticket);
struct blake3_ticket blake3_slot_park(struct blake3_slots *slots,
				      struct blake3_slot *slot,
				      const void *holder);
void blake3_slot_return(struct blake3_slots *slots, struct blake3_slot *slot);

#endif /* _BLAKE3_SLOTS_H */
