// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The table of a volume, and the volume's life from creation to removal.
 */
#include <linux/fips.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "dm/verity.h"

/* The words of a table.  A count of optional words, and those words, may follow. */
enum {
	ARG_FORMAT, ARG_DATA_DEV, ARG_HASH_DEV, ARG_DATA_BLOCK_SIZE, ARG_HASH_BLOCK_SIZE,
	ARG_DATA_BLOCKS, ARG_HASH_START, ARG_ALGORITHM, ARG_ROOT, ARG_SALT, NR_FIXED_ARGS
};

#define VERITY_KEY_OPTION	"root_hash_sig_key_desc"

static const char *const verity_option_names[VERITY_NR_OPTIONS] = {
	[VERITY_IGNORE_CORRUPTION]	= "ignore_corruption",
	[VERITY_RESTART_ON_CORRUPTION]	= "restart_on_corruption",
	[VERITY_PANIC_ON_CORRUPTION]	= "panic_on_corruption",
	[VERITY_RESTART_ON_ERROR]	= "restart_on_error",
	[VERITY_PANIC_ON_ERROR]		= "panic_on_error",
	[VERITY_IGNORE_ZERO_BLOCKS]	= "ignore_zero_blocks",
	[VERITY_CHECK_AT_MOST_ONCE]	= "check_at_most_once",
};

/* A table may have one option from each of these sets. */
#define VERITY_CORRUPTION_MODES	GENMASK(VERITY_PANIC_ON_CORRUPTION, VERITY_IGNORE_CORRUPTION)
#define VERITY_ERROR_MODES	GENMASK(VERITY_PANIC_ON_ERROR, VERITY_RESTART_ON_ERROR)

static bool verity_parse_block_size(const char *word, const struct dm_dev *dev,
				    unsigned int most, unsigned int *bits)
{
	unsigned int size;

	if (kstrtouint(word, 10, &size) || !is_power_of_2(size) ||
	    size < bdev_logical_block_size(dev->bdev) || size > most)
		return false;
	*bits = ilog2(size);
	return true;
}

/* The number of sectors in that many blocks must fit in 64 bits too. */
static bool verity_parse_blocks(const char *word, unsigned int bits, u64 *blocks)
{
	return !kstrtou64(word, 10, blocks) && *blocks <= U64_MAX >> (bits - SECTOR_SHIFT);
}

static bool verity_parse_hex(const char *word, u8 *bytes, size_t size)
{
	return strlen(word) == 2 * size && !hex2bin(bytes, word, size);
}

static int verity_parse_fixed(struct verity_volume *v, char **argv)
{
	struct dm_target *ti = v->ti;
	int err;

	if (kstrtouint(argv[ARG_FORMAT], 10, &v->format) || v->format > 1)
		return verity_refuse(v, -EINVAL, "Invalid version");

	err = dm_get_device(ti, argv[ARG_DATA_DEV], BLK_OPEN_READ, &v->data_dev);
	if (err)
		return verity_refuse(v, err, "Data device lookup failed");
	err = dm_get_device(ti, argv[ARG_HASH_DEV], BLK_OPEN_READ, &v->hash_dev);
	if (err)
		return verity_refuse(v, err, "Hash device lookup failed");

	if (!verity_parse_block_size(argv[ARG_DATA_BLOCK_SIZE], v->data_dev, PAGE_SIZE,
				     &v->data_bits))
		return verity_refuse(v, -EINVAL, "Invalid data device block size");
	if (!verity_parse_block_size(argv[ARG_HASH_BLOCK_SIZE], v->hash_dev, INT_MAX,
				     &v->hash_bits))
		return verity_refuse(v, -EINVAL, "Invalid hash device block size");

	if (!verity_parse_blocks(argv[ARG_DATA_BLOCKS], v->data_bits, &v->data_blocks))
		return verity_refuse(v, -EINVAL, "Invalid data blocks");
	if (!v->data_blocks || ti->len > v->data_blocks << (v->data_bits - SECTOR_SHIFT))
		return verity_refuse(v, -EINVAL, "Data device is too small");
	if (!verity_parse_blocks(argv[ARG_HASH_START], v->hash_bits, &v->hash_start))
		return verity_refuse(v, -EINVAL, "Invalid hash start");

	if (strcmp(argv[ARG_ALGORITHM], "blake3"))
		return verity_refuse(v, -EINVAL, "The algorithm is not blake3: use the verity target");
	if (!verity_parse_hex(argv[ARG_ROOT], v->root, BLAKE3_HASH_SIZE))
		return verity_refuse(v, -EINVAL, "Invalid root digest");

	if (!strcmp(argv[ARG_SALT], "-"))
		return 0;
	v->salt_size = strlen(argv[ARG_SALT]) / 2;
	v->salt = kmalloc(v->salt_size, GFP_KERNEL);
	if (!v->salt)
		return verity_refuse(v, -ENOMEM, "Cannot allocate salt");
	if (!verity_parse_hex(argv[ARG_SALT], v->salt, v->salt_size))
		return verity_refuse(v, -EINVAL, "Invalid salt");
	return 0;
}

static int verity_parse_key(struct verity_volume *v, const char *key_desc)
{
	if (!key_desc || v->key_desc)
		return verity_refuse(v, -EINVAL, VERITY_KEY_OPTION " must name exactly one key");
	v->key_desc = kstrdup(key_desc, GFP_KERNEL);
	return v->key_desc ? 0 : verity_refuse(v, -ENOMEM, "Cannot allocate key description");
}

static int verity_parse_flag(struct verity_volume *v, const char *word)
{
	unsigned int option;

	for (option = 0; option < VERITY_NR_OPTIONS; option++) {
		unsigned long bit = BIT(option);
		unsigned long rivals = bit & VERITY_CORRUPTION_MODES ? VERITY_CORRUPTION_MODES :
				       bit & VERITY_ERROR_MODES ? VERITY_ERROR_MODES : 0;

		if (strcasecmp(word, verity_option_names[option]))
			continue;
		if (v->options & rivals)
			return verity_refuse(v, -EINVAL, "Conflicting error handling parameters");
		v->options |= bit;
		return 0;
	}
	DMERR("verity-blake3 has no option %s: leave it out, or use the verity target", word);
	return verity_refuse(v, -EINVAL, "Unrecognized verity feature request");
}

static int verity_parse_options(struct verity_volume *v, unsigned int argc, char **argv)
{
	struct dm_arg_set args = { .argc = argc, .argv = argv };
	const char *word = dm_shift_arg(&args);
	unsigned int count;
	int err = 0;

	if (word && (kstrtouint(word, 10, &count) || count != args.argc))
		return verity_refuse(v, -EINVAL, "Invalid number of feature args");

	while (!err && (word = dm_shift_arg(&args))) {
		if (!strcasecmp(word, VERITY_KEY_OPTION))
			err = verity_parse_key(v, dm_shift_arg(&args));
		else
			err = verity_parse_flag(v, word);
	}
	return err;
}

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
			return verity_refuse(v, -E2BIG, "Device is too large for check_at_most_once");
		v->checked = kvcalloc(BITS_TO_LONGS((unsigned long)v->data_blocks),
				      sizeof(*v->checked), GFP_KERNEL);
		if (!v->checked)
			return verity_refuse(v, -ENOMEM, "Cannot allocate bits for check_at_most_once");
	}

	if (mempool_init_page_pool(&v->spare_pages, 1, 0))
		return verity_refuse(v, -ENOMEM, "Cannot allocate mempool");

	/* A reader waits for this work, and may be the task that is trying to free memory. */
	v->wq = alloc_workqueue("kverityd-blake3", WQ_MEM_RECLAIM | WQ_HIGHPRI | VERITY_WQ_PERCPU, 0);
	return v->wq ? 0 : verity_refuse(v, -ENOMEM, "Cannot allocate workqueue");
}

static void verity_free(struct verity_volume *v)
{
	/* This waits for prefetches, which use the cache. */
	if (v->wq)
		destroy_workqueue(v->wq);
	if (v->cache)
		dm_bufio_client_destroy(v->cache);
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

	if (dm_table_get_mode(ti->table) & ~BLK_OPEN_READ)
		err = verity_refuse(v, -EINVAL, "Device must be readonly");
	else if (argc < NR_FIXED_ARGS)
		err = verity_refuse(v, -EINVAL, "Not enough arguments");
	else
		err = verity_parse_fixed(v, argv) ?:
		      verity_parse_options(v, argc - NR_FIXED_ARGS, argv + NR_FIXED_ARGS) ?:
		      verity_check_signature(v, argv[ARG_ROOT]) ?:
		      verity_open_tree(v) ?:
		      verity_allocate(v);

	dm_audit_log_ti(AUDIT_DM_CTRL, DM_MSG_PREFIX, "ctr", ti, !err);
	if (err) {
		verity_free(v);
		return err;
	}
	verity_prepare_hashing(v);
	ti->private = v;
	return 0;
}

static void verity_dtr(struct dm_target *ti)
{
	verity_free(ti->private);
	dm_audit_log_ti(AUDIT_DM_CTRL, DM_MSG_PREFIX, "dtr", ti, 1);
}

/* The devices may be repaired or replaced while we are suspended, so start afresh. */
static void verity_postsuspend(struct dm_target *ti)
{
	struct verity_volume *v = ti->private;

	flush_workqueue(v->wq);
	dm_bufio_forget_buffers(v->cache, v->hash_start, v->hash_end - v->hash_start);
}

/* DMEMIT() appends to @result at @sz, up to @maxlen.  These return the new @sz. */
static unsigned int verity_emit_salt(struct verity_volume *v, char *result, unsigned int sz,
				     unsigned int maxlen)
{
	size_t i;

	if (!v->salt_size)
		DMEMIT("-");
	for (i = 0; i < v->salt_size; i++)
		DMEMIT("%02x", v->salt[i]);
	return sz;
}

static unsigned int verity_emit_options(unsigned long options, const char *before, char *result,
					unsigned int sz, unsigned int maxlen)
{
	unsigned int option;

	for_each_set_bit(option, &options, VERITY_NR_OPTIONS)
		DMEMIT("%s%s", before, verity_option_names[option]);
	return sz;
}

static void verity_status(struct dm_target *ti, status_type_t type, unsigned int flags,
			  char *result, unsigned int maxlen)
{
	struct verity_volume *v = ti->private;
	char verdict = atomic_read(&v->corruptions) ? 'C' : 'V';
	unsigned int optional = hweight_long(v->options) + (v->key_desc ? 2 : 0), sz = 0;

	switch (type) {
	case STATUSTYPE_INFO:
		DMEMIT("%c%s", verdict, VERITY_STATUS_HAS_FEC_COUNT ? " -" : "");
		break;
	case STATUSTYPE_TABLE:
		DMEMIT("%u %s %s %u %u %llu %llu blake3 %*phN ", v->format, v->data_dev->name,
		       v->hash_dev->name, 1 << v->data_bits, 1 << v->hash_bits, v->data_blocks,
		       v->hash_start, BLAKE3_HASH_SIZE, v->root);
		sz = verity_emit_salt(v, result, sz, maxlen);
		if (optional)
			DMEMIT(" %u", optional);
		sz = verity_emit_options(v->options, " ", result, sz, maxlen);
		if (v->key_desc)
			DMEMIT(" " VERITY_KEY_OPTION " %s", v->key_desc);
		break;
	case STATUSTYPE_IMA:
		DMEMIT_TARGET_NAME_VERSION(ti->type);
		DMEMIT(",hash_failed=%c,verity_version=%u,data_device_name=%s,hash_device_name=%s",
		       verdict, v->format, v->data_dev->name, v->hash_dev->name);
		DMEMIT(",verity_algorithm=blake3,root_digest=%*phN,salt=", BLAKE3_HASH_SIZE, v->root);
		sz = verity_emit_salt(v, result, sz, maxlen);
		DMEMIT(",ignore_zero_blocks=%c,check_at_most_once=%c",
		       verity_has(v, VERITY_IGNORE_ZERO_BLOCKS) ? 'y' : 'n', v->checked ? 'y' : 'n');
		if (v->key_desc)
			DMEMIT("," VERITY_KEY_OPTION "=%s", v->key_desc);
		sz = verity_emit_options(v->options & VERITY_CORRUPTION_MODES, ",verity_mode=",
					 result, sz, maxlen);
		sz = verity_emit_options(v->options & VERITY_ERROR_MODES, ",verity_error_mode=",
					 result, sz, maxlen);
		DMEMIT(";");
		break;
	}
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
	.version	= { 1, 0, 0 },
	.features	= DM_TARGET_SINGLETON | DM_TARGET_IMMUTABLE,
	.module		= THIS_MODULE,
	.ctr		= verity_ctr,
	.dtr		= verity_dtr,
	.map		= verity_map,
	.end_io		= verity_end_io,
	.preresume	= verity_tell_security_modules,
	.postsuspend	= verity_postsuspend,
	.status		= verity_status,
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
