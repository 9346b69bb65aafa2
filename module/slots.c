// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Storage that a tfm lends to streams which outgrow their descriptors.
 *
 * A descriptor has no destructor, and may be abandoned, restarted, moved or
 * copied without our knowledge.  So it holds a ticket and never a pointer.  For
 * each call it checks its slot out, and then parks it under a new ticket.
 *
 * A stream is known to be over only when another long one appears at its address,
 * or when the tfm is freed.  Otherwise an abandoned stream looks just like an idle
 * one, so a tfm that has too many takes the slot of the one idle for longest.  If
 * that stream comes back, its ticket is no good, and it fails.
 */
#include <blake3_compat.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "module/slots.h"

static_assert(sizeof(struct blake3_slot) <= SZ_2K);

/*
 * A shash may not sleep.  A cgroup that is at its limit lets an atomic
 * allocation through and makes the next ordinary one pay, so a slot is refused
 * only when the whole machine is out of memory.  A buffer only adds speed,
 * which is no reason to draw on the reserves.
 */
#define BLAKE3_SLOT_GFP		(GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)
#define BLAKE3_BUFFER_GFP	(GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN)

/* Common to all tfms, so that a ticket from one is never good at another. */
static atomic64_t blake3_last_serial;

static void *blake3_alloc_buffer(struct blake3_slots *slots)
{
	void *buffer;

	if (!atomic_add_unless(&slots->nbuffers, 1, BLAKE3_TFM_MAX_BUFFERS))
		return NULL;
	buffer = kmalloc(BLAKE3_BUFFER_SIZE, BLAKE3_BUFFER_GFP);
	if (!buffer)
		atomic_dec(&slots->nbuffers);
	return buffer;
}

static struct blake3_slot *blake3_alloc_slot(struct blake3_slots *slots)
{
	struct blake3_slot *slot = kmalloc(sizeof(*slot), BLAKE3_SLOT_GFP);

	if (!slot && !atomic_xchg(&slots->spare_lent, 1))
		return &slots->spare;
	return slot;
}

/* Wipe and free a slot that is checked out. */
void blake3_slot_return(struct blake3_slots *slots, struct blake3_slot *slot)
{
	if (slot->buffer) {
		kfree_sensitive(slot->buffer);
		atomic_dec(&slots->nbuffers);
	}
	if (slot == &slots->spare) {
		memzero_explicit(slot, sizeof(*slot));
		atomic_set_release(&slots->spare_lent, 0);
	} else {
		kfree_sensitive(slot);
	}
}

static struct blake3_slot *blake3_slot_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct blake3_slot, node);
}

static int blake3_compare_holder(const void *holder, const struct rb_node *node)
{
	unsigned long ours = (unsigned long)holder;
	unsigned long theirs = (unsigned long)blake3_slot_of(node)->ticket.holder;

	return (ours > theirs) - (ours < theirs);
}

static bool blake3_slot_is_before(struct rb_node *new, const struct rb_node *node)
{
	return blake3_compare_holder(blake3_slot_of(new)->ticket.holder, node) < 0;
}

/* The next two calls need the lock. */
static struct blake3_slot *blake3_find_slot(struct blake3_slots *slots, const void *holder)
{
	return blake3_slot_of(rb_find(holder, &slots->parked, blake3_compare_holder));
}

static void blake3_unlink_slot(struct blake3_slots *slots, struct blake3_slot *slot)
{
	rb_erase(&slot->node, &slots->parked);
	list_del(&slot->link);
	slots->nparked--;
}

/* Check out the slot of @holder, if it has one and @serial is NULL or matches. */
static struct blake3_slot *blake3_unpark(struct blake3_slots *slots, const void *holder,
					 const u64 *serial)
{
	struct blake3_slot *slot;
	unsigned long flags;

	spin_lock_irqsave(&slots->lock, flags);
	slot = blake3_find_slot(slots, holder);
	if (slot && (!serial || *serial == slot->ticket.serial))
		blake3_unlink_slot(slots, slot);
	else
		slot = NULL;
	spin_unlock_irqrestore(&slots->lock, flags);
	return slot;
}

/*
 * Return a checked-out slot for the stream at @holder, with its hash yet to be
 * set up, or NULL if there is no memory.
 */
struct blake3_slot *blake3_slot_borrow(struct blake3_slots *slots, const void *holder)
{
	struct blake3_slot *abandoned = blake3_unpark(slots, holder, NULL), *slot;

	if (abandoned)
		blake3_slot_return(slots, abandoned);
	slot = blake3_alloc_slot(slots);
	if (slot)
		slot->buffer = blake3_alloc_buffer(slots);
	return slot;
}

/* Return the slot that @ticket stands for, or NULL if it stands for none now. */
struct blake3_slot *blake3_slot_check_out(struct blake3_slots *slots,
					  const struct blake3_ticket *ticket)
{
	return blake3_unpark(slots, ticket->holder, &ticket->serial);
}

/* Put a checked-out slot aside until the next call, and return its new ticket. */
struct blake3_ticket blake3_slot_park(struct blake3_slots *slots,
				      struct blake3_slot *slot,
				      const void *holder)
{
	struct blake3_ticket ticket = {
		.holder	= holder,
		.serial	= atomic64_inc_return(&blake3_last_serial),
	};
	struct blake3_slot *loser;
	unsigned long flags;

	slot->ticket = ticket;
	spin_lock_irqsave(&slots->lock, flags);
	/* The descriptor may have been moved on top of another long stream. */
	loser = blake3_find_slot(slots, holder);
	if (!loser && slots->nparked == BLAKE3_TFM_MAX_SLOTS)
		loser = list_first_entry(&slots->idle, struct blake3_slot, link);
	if (loser)
		blake3_unlink_slot(slots, loser);
	rb_add(&slot->node, &slots->parked, blake3_slot_is_before);
	list_add_tail(&slot->link, &slots->idle);
	slots->nparked++;
	spin_unlock_irqrestore(&slots->lock, flags);

	if (loser)
		blake3_slot_return(slots, loser);
	return ticket;
}

/* @slots is zeroed, as a new tfm's context is. */
void blake3_slots_init(struct blake3_slots *slots)
{
	spin_lock_init(&slots->lock);
	INIT_LIST_HEAD(&slots->idle);
}

void blake3_slots_destroy(struct blake3_slots *slots)
{
	struct blake3_slot *slot, *next;

	list_for_each_entry_safe(slot, next, &slots->idle, link)
		blake3_slot_return(slots, slot);
}
