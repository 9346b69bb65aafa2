// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An allocator that fails on request, locks and a tree that check how they are
 * used, and a crypto API that only takes note.
 */
#include <stdlib.h>

#include "kernel.h"

struct mock_kernel kernel;

void *kmalloc(size_t size, gfp_t gfp)
{
	bool failing = kernel.failures & 1;

	expect(!kernel.locked && gfp & __GFP_ACCOUNT);
	kernel.requests++;
	kernel.failures >>= 1;
	if (failing) {
		kernel.failed++;
		return NULL;
	}
	kernel.allocations++;
	return memset(malloc(size), 0x6b, size);
}

void kfree_sensitive(void *p)
{
	expect(!kernel.locked);
	kernel.allocations -= !!p;
	free(p);
}

bool change_lock(bool *lock, bool held)
{
	expect(*lock != held);
	*lock = held;
	kernel.locked = held;
	kernel.requests++;
	return held;
}

struct rb_node *rb_find(const void *key, const struct rb_root *root,
			int (*compare)(const void *, const struct rb_node *))
{
	struct rb_node *node = root->first;

	expect(kernel.locked);
	while (node && compare(key, node))
		node = node->next;
	return node;
}

/* No two nodes may have one key. */
void rb_add(struct rb_node *node, struct rb_root *root,
	    bool (*less)(struct rb_node *, const struct rb_node *))
{
	expect(kernel.locked);
	for (struct rb_node *other = root->first; other; other = other->next)
		expect(less(node, other) != less(other, node));
	node->next = root->first;
	root->first = node;
}

void rb_erase(struct rb_node *node, struct rb_root *root)
{
	struct rb_node **link = &root->first;

	expect(kernel.locked);
	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
}

void list_add_tail(struct list_head *link, struct list_head *head)
{
	expect(kernel.locked);
	*link = (struct list_head) { head->prev, head };
	head->prev->next = link;
	head->prev = link;
}

void list_del(struct list_head *link)
{
	expect(kernel.locked);
	link->prev->next = link->next;
	link->next->prev = link->prev;
}

int crypto_register_shashes(struct shash_alg *algs, int count)
{
	expect(count == 3);
	kernel.algs = algs;
	return 0;
}

void crypto_unregister_shashes(struct shash_alg *algs, int count)
{
	kernel.algs = NULL;
}
