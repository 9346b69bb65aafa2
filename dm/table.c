// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading a volume's table, and writing it back out.
 */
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
	[VERITY_TRY_VERIFY_IN_TASKLET]	= "try_verify_in_tasklet",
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
		return verity_refuse(v, -EINVAL, "Algorithm is not blake3: use the verity target");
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

static int verity_parse_fec_device(struct verity_volume *v, const char *path)
{
	int err;

	if (!path || v->fec_dev)
		return verity_refuse(v, -EINVAL, "use_fec_from_device needs exactly one device");
	err = dm_get_device(v->ti, path, BLK_OPEN_READ, &v->fec_dev);
	return err ? verity_refuse(v, err, "FEC device lookup failed") : 0;
}

static int verity_parse_fec_number(struct verity_volume *v, const char *word, u64 *number,
				   char *complaint)
{
	if (!word || !verity_parse_blocks(word, v->data_bits, number))
		return verity_refuse(v, -EINVAL, complaint);
	return 0;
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
	DMERR("verity-blake3 has no option %s", word);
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
		else if (!strcasecmp(word, "use_fec_from_device"))
			err = verity_parse_fec_device(v, dm_shift_arg(&args));
		else if (!strcasecmp(word, "fec_blocks"))
			err = verity_parse_fec_number(v, dm_shift_arg(&args), &v->fec_blocks,
						      "Invalid fec_blocks");
		else if (!strcasecmp(word, "fec_start"))
			err = verity_parse_fec_number(v, dm_shift_arg(&args), &v->fec_start,
						      "Invalid fec_start");
		else if (!strcasecmp(word, "fec_roots"))
			err = verity_parse_fec_number(v, dm_shift_arg(&args), &v->fec_roots,
						      "Invalid fec_roots");
		else
			err = verity_parse_flag(v, word);
	}
	return err;
}

/* On failure, what has been allocated so far stays in @v for the caller to free. */
int verity_parse_table(struct verity_volume *v, unsigned int argc, char **argv)
{
	if (dm_table_get_mode(v->ti->table) & ~BLK_OPEN_READ)
		return verity_refuse(v, -EINVAL, "Device must be readonly");
	if (argc < NR_FIXED_ARGS)
		return verity_refuse(v, -EINVAL, "Not enough arguments");

	return verity_parse_fixed(v, argv) ?:
	       verity_parse_options(v, argc - NR_FIXED_ARGS, argv + NR_FIXED_ARGS) ?:
	       verity_check_signature(v, argv[ARG_ROOT]);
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

void verity_status(struct dm_target *ti, status_type_t type, unsigned int flags,
		   char *result, unsigned int maxlen)
{
	struct verity_volume *v = ti->private;
	char verdict = atomic64_read(&v->corrupt_blocks) ? 'C' : 'V';
	unsigned int optional = hweight_long(v->options) + (v->fec_dev ? 8 : 0) +
				(v->key_desc ? 2 : 0), sz = 0;

	switch (type) {
	case STATUSTYPE_INFO:
		DMEMIT("%c", verdict);
		if (VERITY_STATUS_HAS_FEC_COUNT && v->fec_dev)
			DMEMIT(" %lld", atomic64_read(&v->corrected_blocks));
		else if (VERITY_STATUS_HAS_FEC_COUNT)
			DMEMIT(" -");
		break;
	case STATUSTYPE_TABLE:
		DMEMIT("%u %s %s %u %u %llu %llu blake3 %*phN ", v->format, v->data_dev->name,
		       v->hash_dev->name, 1 << v->data_bits, 1 << v->hash_bits, v->data_blocks,
		       v->hash_start, BLAKE3_HASH_SIZE, v->root);
		sz = verity_emit_salt(v, result, sz, maxlen);
		if (optional)
			DMEMIT(" %u", optional);
		sz = verity_emit_options(v->options, " ", result, sz, maxlen);
		if (v->fec_dev) {
			DMEMIT(" use_fec_from_device %s fec_blocks %llu fec_start %llu",
			       v->fec_dev->name, v->fec_blocks, v->fec_start);
			DMEMIT(" fec_roots %llu", v->fec_roots);
		}
		if (v->key_desc)
			DMEMIT(" " VERITY_KEY_OPTION " %s", v->key_desc);
		break;
	case STATUSTYPE_IMA:
		DMEMIT_TARGET_NAME_VERSION(ti->type);
		DMEMIT(",hash_failed=%c,verity_version=%u,data_device_name=%s,hash_device_name=%s",
		       verdict, v->format, v->data_dev->name, v->hash_dev->name);
		DMEMIT(",verity_algorithm=blake3,root_digest=%*phN,salt=",
		       BLAKE3_HASH_SIZE, v->root);
		sz = verity_emit_salt(v, result, sz, maxlen);
		DMEMIT(",ignore_zero_blocks=%c,check_at_most_once=%c",
		       verity_has(v, VERITY_IGNORE_ZERO_BLOCKS) ? 'y' : 'n',
		       verity_has(v, VERITY_CHECK_AT_MOST_ONCE) ? 'y' : 'n');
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
