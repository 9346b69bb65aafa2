// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The life of a volume, from creation to removal.
 */
#include <linux/fips.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "dm/verity.h"

/* A reader waits for the work, and may be the task that is trying to free memory. */
#define VERITY_WQ_FLAGS	(WQ_MEM_RECLAIM | WQ_HIGHPRI)

static void verity_prepare_hashing(struct verity_volume *v)
{
	const u8 *zeros = page_address(ZERO_PAGE(0));

	/* If the salt comes last, there is no prefix, and this only borrows its memory. */
	blake3_init(&v->prefix);
	blake3_update(&v->prefix, v->salt, v->salt_size);
	verity_hash_blocks(v, &v->prefix, &zeros, 1 << v->data_bits, 1, &v->zero_digest);

	v->ti->per_io_data_size = sizeof(struct verity_request) +
				  (verity_salt_is_last(v) ? sizeof(struct blake3_ctx) : 0);
}

static int verity_allocate(struct verity_volume *v)
{
	if (verity_has(v, VERITY_CHECK_AT_MOST_ONCE)) {
		/* Some architectures take the number of a bit as an int. */
		if (v->data_blocks > INT_MAX)
			return verity_refuse(v, -E2BIG, "Too many blocks for check_at_most_once");
		v->checked = kvcalloc(BITS_TO_LONGS((unsigned long)v->data_blocks),
				      sizeof(*v->checked), GFP_KERNEL);
		if (!v->checked)
			return verity_refuse(v, -ENOMEM, "Cannot allocate bitmap");
	}

	if (mempool_init_page_pool(&v->spare_pages, 1, 0))
		return verity_refuse(v, -ENOMEM, "Cannot allocate mempool");

	v->local_wq = alloc_workqueue("kverityd-blake3", VERITY_WQ_FLAGS | VERITY_WQ_PERCPU, 0);
	/* These workers leave one CPU to the reader. */
	v->unbound_wq = alloc_workqueue("kverityd-blake3-any", VERITY_WQ_FLAGS | WQ_UNBOUND,
					clamp_t(int, num_online_cpus() - 1, 1, WQ_MAX_ACTIVE));
	/* No request depends on this work being started. */
	v->gentle_wq = alloc_workqueue("kverityd-blake3-gentle", VERITY_WQ_PERCPU, 0);
	if (!v->local_wq || !v->gentle_wq || !v->unbound_wq)
		return verity_refuse(v, -ENOMEM, "Cannot allocate workqueue");
	return 0;
}

static void verity_dtr(struct dm_target *ti)
{
	struct verity_volume *v = ti->private;

	/* This waits for prefetches, which use the cache. */
	if (v->local_wq)
		destroy_workqueue(v->local_wq);
	if (v->gentle_wq)
		destroy_workqueue(v->gentle_wq);
	if (v->unbound_wq)
		destroy_workqueue(v->unbound_wq);
	verity_close_fec(v);
	if (v->cache)
		dm_bufio_client_destroy(v->cache);
	if (v->fec_dev)
		dm_put_device(v->ti, v->fec_dev);
	if (v->hash_dev)
		dm_put_device(v->ti, v->hash_dev);
	if (v->data_dev)
		dm_put_device(v->ti, v->data_dev);
	mempool_exit(&v->spare_pages);
	kvfree(v->checked);
	kfree(v->signature);
	kfree(v->key_desc);
	kfree(v->salt);
	kfree(v);
	dm_audit_log_ti(AUDIT_DM_CTRL, DM_MSG_PREFIX, "dtr", ti, 1);
}

static int verity_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	struct verity_volume *v = kzalloc(sizeof(*v), GFP_KERNEL);
	int err;

	if (!v) {
		ti->error = "Cannot allocate verity structure";
		return -ENOMEM;
	}
	v->ti = ti;
	ti->private = v;

	err = verity_parse_table(v, argc, argv) ?: verity_open_tree(v) ?: verity_open_fec(v) ?:
	      verity_allocate(v);
	dm_audit_log_ti(AUDIT_DM_CTRL, DM_MSG_PREFIX, "ctr", ti, !err);
	if (err) {
		verity_dtr(ti);
		return err;
	}
	verity_prepare_hashing(v);
	return 0;
}

/*
 * The devices may be repaired or replaced while we are suspended.  So wait for
 * the prefetches, which belong to no request, and start afresh.
 */
static void verity_postsuspend(struct dm_target *ti)
{
	struct verity_volume *v = ti->private;

	flush_workqueue(v->local_wq);
	dm_bufio_client_reset(v->cache);
}

static int verity_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data)
{
	struct verity_volume *v = ti->private;

	return fn(ti, v->data_dev, 0, ti->len, data);
}

static void verity_io_hints(struct dm_target *ti, struct queue_limits *limits)
{
	struct verity_volume *v = ti->private;
	unsigned int size = 1 << v->data_bits;

	limits->logical_block_size = max(limits->logical_block_size, size);
	limits->physical_block_size = max(limits->physical_block_size, size);
	limits->io_min = max(limits->io_min, size);
	if (VERITY_WANTS_ALIGNED_BUFFERS)
		limits->dma_alignment = max(limits->dma_alignment, size - 1);
}

/*
 * There is no prepare_ioctl, because SG_IO and its like would read the data
 * device unchecked.  A security module takes a root hash to describe the whole
 * device for good, so no other target may join or replace this one.
 */
static struct target_type verity_blake3_target = {
	.name		= "verity-blake3",
	/* Programs tell from 1.2 that there is forward error correction. */
	.version	= { 1, VERITY_HAS_DECODE_RS8 ? 2 : 1, 0 },
	.features	= DM_TARGET_SINGLETON | DM_TARGET_IMMUTABLE,
	.module		= THIS_MODULE,
	.ctr		= verity_ctr,
	.dtr		= verity_dtr,
	.map		= verity_map,
	.end_io		= verity_end_io,
	.preresume	= verity_tell_security_modules,
	.postsuspend	= verity_postsuspend,
	.status		= verity_status,
	.message	= verity_message,
	.iterate_devices = verity_iterate_devices,
	.io_hints	= verity_io_hints,
};

static int __init verity_init(void)
{
	/* A kernel's own BLAKE3 library is there even in FIPS mode. */
	if (fips_enabled) {
		DMERR("BLAKE3 is not a FIPS algorithm: boot without fips=1 to use verity-blake3");
		return -EPERM;
	}
	return dm_register_target(&verity_blake3_target);
}
module_init(verity_init);

static void __exit verity_exit(void)
{
	dm_unregister_target(&verity_blake3_target);
}
module_exit(verity_exit);

MODULE_DESCRIPTION("Device-mapper verity target that hashes BLAKE3 volumes in batches");
MODULE_LICENSE("Dual MIT/GPL");
