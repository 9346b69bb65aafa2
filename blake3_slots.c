// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Storage that a tfm lends to streams which outgrow their descriptors.
 *
 * A descriptor has no destructor, and may be abandoned, restarted, moved or
 * copied behind our back.  So it holds a ticket and never a pointer.  For each
 * call it checks its slot out, and then parks it under a new ticket.  A parked
 * slot may be taken away, which its stream learns when the ticket fails.
 */
#include <linux/atomic.h>
#include <linux/slab.h>

#include "blake3_slots.h"

#define BLAKE3_SLOT_SIZE	SZ_2K
static_assert(sizeof(struct blake3_slot) <= BLAKE3_SLOT_SIZE);

static atomic_t blake3_slots_left = ATOMIC_INIT(BLAKE3_SLOTS_BUDGET / BLAKE3_SLOT_SIZE);
static atomic_t blake3_buffers_left = ATOMIC_INIT(BLAKE3_BUFFERS_BUDGET / BLAKE3_BUFFER_SIZE);
static atomic64_t blake3_last_serial;

static void *blake3_budget_alloc(atomic_t *left, size_t size, gfp_t gfp)
{
	void *p;

	if (atomic_dec_if_positive(left) < 0)
		return NULL;
	p = kmalloc(size, gfp | __GFP_NOWARN);
	if (!p)
		atomic_inc(left);
	return p;
}

static void blake3_budget_free(atomic_t *left, void *p)
{
	kfree_sensitive(p);
	atomic_inc(left);
}

static void *blake3_get_buffer(struct blake3_slots *slots)
{
	void *buffer;

	if (slots->nbuffers == BLAKE3_TFM_MAX_BUFFERS)
		return NULL;
	/* Speed alone is no reason to draw on the atomic reserves. */
	buffer = blake3_budget_alloc(&blake3_buffers_left, BLAKE3_BUFFER_SIZE, GFP_NOWAIT);
	if (buffer)
		slots->nbuffers++;
	return buffer;
}

static void blake3_put_buffer(struct blake3_slots *slots, void *buffer)
{
	if (!buffer)
		return;
	blake3_budget_free(&blake3_buffers_left, buffer);
	slots->nbuffers--;
}

static struct blake3_slot *blake3_get_slot(struct blake3_slots *slots, bool needed)
{
	struct blake3_slot *slot = NULL;

	if (needed && !slots->spare_lent) {
		slots->spare_lent = true;
		slot = &slots->spare;
	} else if (slots->nslots - slots->spare_lent < BLAKE3_TFM_MAX_SLOTS - 1) {
		slot = blake3_budget_alloc(&blake3_slots_left, sizeof(*slot),
					   needed ? GFP_ATOMIC : GFP_NOWAIT);
	}
	if (slot)
		WRITE_ONCE(slots->nslots, slots->nslots + 1);
	return slot;
}

static void blake3_put_slot(struct blake3_slots *slots, struct blake3_slot *slot)
{
	blake3_put_buffer(slots, slot->buffer);
	WRITE_ONCE(slots->nslots, slots->nslots - 1);
	if (slot == &slots->spare) {
		memzero_explicit(slot, sizeof(*slot));
		slots->spare_lent = false;
	} else {
		blake3_budget_free(&blake3_slots_left, slot);
	}
}

/*
 * Take the slot that has been parked for longest: its stream is the likeliest
 * to have been abandoned.  A stream that has a slot only for speed keeps it.
 */
static struct blake3_slot *blake3_evict(struct blake3_slots *slots)
{
	struct blake3_slot *slot, *oldest = NULL;
	unsigned int bucket;

	hash_for_each(slots->parked, bucket, slot, link) {
		if (slot->hash.ctx.len + slot->hash.fill > BLAKE3_DESC_MAX_LEN &&
		    (!oldest || slot->ticket.serial < oldest->ticket.serial))
			oldest = slot;
	}
	if (oldest) {
		hash_del(&oldest->link);
		blake3_put_buffer(slots, oldest->buffer);
		memzero_explicit(&oldest->hash, sizeof(oldest->hash));
	}
	return oldest;
}

/*
 * Return a checked-out slot whose hash is yet to be set up, or NULL.  If it is
 * not @needed but wanted for speed, it comes with a buffer or not at all.
 */
struct blake3_slot *blake3_slot_borrow(struct blake3_slots *slots, bool needed)
{
	struct blake3_slot *slot = NULL;
	unsigned long flags;
	void *buffer;

	spin_lock_irqsave(&slots->lock, flags);
	buffer = blake3_get_buffer(slots);
	if (needed || buffer)
		slot = blake3_get_slot(slots, needed);
	if (needed && !slot)
		slot = blake3_evict(slots);
	if (slot)
		slot->buffer = buffer;
	else
		blake3_put_buffer(slots, buffer);
	spin_unlock_irqrestore(&slots->lock, flags);
	return slot;
}

/* Return the slot that @ticket stands for, or NULL if it stands for none now. */
struct blake3_slot *blake3_slot_check_out(struct blake3_slots *slots,
					  const struct blake3_ticket *ticket)
{
	struct blake3_slot *slot;
	unsigned long flags;

	spin_lock_irqsave(&slots->lock, flags);
	hash_for_each_possible(slots->parked, slot, link, (unsigned long)ticket->holder) {
		if (slot->ticket.serial == ticket->serial) {
			hash_del(&slot->link);
			break;
		}
	}
	spin_unlock_irqrestore(&slots->lock, flags);
	return slot;
}

struct blake3_ticket blake3_slot_park(struct blake3_slots *slots,
				      struct blake3_slot *slot,
				      const void *holder)
{
	struct blake3_ticket ticket = {
		.holder	= holder,
		.serial	= atomic64_inc_return(&blake3_last_serial),
	};
	unsigned long flags;

	slot->ticket = ticket;
	spin_lock_irqsave(&slots->lock, flags);
	hash_add(slots->parked, &slot->link, (unsigned long)holder);
	spin_unlock_irqrestore(&slots->lock, flags);
	return ticket;
}

/* Give back a slot that is checked out. */
void blake3_slot_return(struct blake3_slots *slots, struct blake3_slot *slot)
{
	unsigned long flags;

	spin_lock_irqsave(&slots->lock, flags);
	blake3_put_slot(slots, slot);
	spin_unlock_irqrestore(&slots->lock, flags);
}

/* A new stream starts at @holder, so any that was there has been abandoned. */
void blake3_slots_forget(struct blake3_slots *slots, const void *holder)
{
	struct blake3_slot *slot;
	struct hlist_node *next;
	unsigned long flags;

	/* A tfm that sees only short messages never takes the lock. */
	if (likely(!READ_ONCE(slots->nslots)))
		return;

	spin_lock_irqsave(&slots->lock, flags);
	hash_for_each_possible_safe(slots->parked, slot, next, link, (unsigned long)holder) {
		if (slot->ticket.holder == holder) {
			hash_del(&slot->link);
			blake3_put_slot(slots, slot);
		}
	}
	spin_unlock_irqrestore(&slots->lock, flags);
}

/* @slots is zeroed, as a new tfm's context is. */
void blake3_slots_init(struct blake3_slots *slots)
{
	spin_lock_init(&slots->lock);
	hash_init(slots->parked);
}

void blake3_slots_destroy(struct blake3_slots *slots)
{
	struct blake3_slot *slot;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(slots->parked, bucket, next, slot, link)
		blake3_put_slot(slots, slot);
}
