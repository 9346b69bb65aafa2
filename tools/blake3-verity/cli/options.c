// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The options, which are veritysetup's and some more, and the checks of their values. */
#include "cli.h"

#define MAX_READAHEAD	(1024 * MiB)
/* Where a second value would silently undo a check or a signature, it is refused. */
#define ONLY_ONCE	(SIGNING | OPT(ROOT_FILE) | OPT(MANIFEST) | OPT(IMAGE) | OPT(SIGNATURE))

static const char doc[] =
"Make, check and open dm-verity volumes that use BLAKE3.\n"
"\n"
"  build DIR IMAGE             make an image of a folder, and IMAGE.json\n"
"  sign [IMAGE] [ROOT]         sign an image that is already built\n"
"  install DATA [HASH] [ROOT]  write an image to a slot, or repair it\n"
"  format DATA HASH            write the hash tree and print the root hash\n"
"  verify DATA HASH [ROOT]     check every block, in userspace\n"
"  repair DATA HASH [ROOT]     restore the damaged blocks that FEC can\n"
"  open DATA NAME HASH [ROOT]  map the volume as /dev/mapper/NAME\n"
"  close NAME                  remove the mapping\n"
"  status NAME                 describe the mapping; with --json alone, all\n"
"  dump HASH                   show the superblock\n"
"  table DATA HASH [ROOT]      print the device-mapper table\n"
"\n"
"DATA and HASH are block devices or image files, and may be the same one.\n"
"DIR may also be a tar archive (- for standard input) or a file system.\n"
"The manifest for install may be a URL.\n"
"\vExamples:\n"
"  blake3-verity build folder root.img --root-hash-file=root.txt\n"
"  blake3-verity verify --manifest=root.img.json --root-hash-file=root.txt\n"
"  blake3-verity format disk.img disk.hash --root-hash-file=disk.root\n"
"  blake3-verity open disk.img vroot disk.hash --root-hash-file=disk.root\n"
"  mount -o ro /dev/mapper/vroot /mnt\n"
"\n"
"Exit status: 1 bad parameters or wrong root hash, 2 corrupt data,\n"
"3 out of memory, 4 no such device, 5 device busy.";

static const struct argp_option options[] = {
	{ .doc = "For build:" },
	{ "fs", OPT_FS, "TYPE", .doc = "erofs, squashfs or ext4 (erofs)" },
	{ "all-root", OPT_ALL_ROOT, .doc = "make root the owner of all files" },
	{ "mkfs-option", OPT_MKFS_OPTION, "WORD", .doc = "pass WORD on to mkfs; may be repeated" },
	{ "fec", OPT_FEC, .doc = "append error correction data" },
	{ "sign-key", OPT_SIGN_KEY, "KEY", .doc = "sign with this file or pkcs11: URI" },
	{ "sign-cert", OPT_SIGN_CERT, "CERT", .doc = "the key's certificate" },
	{ "sign-pass-file", OPT_SIGN_PASS_FILE, "PATH", .doc = "the key's passphrase or PIN" },
	{ "gpt", OPT_GPT, .doc = "make a disk with partitions that systemd finds" },
	{ "sector-size", OPT_SECTOR_SIZE, "512|4096", .doc = "that of the image's disk (512)" },
	{ "usr", OPT_USR, .doc = "the image is for /usr" },
	{ "arch", OPT_ARCH, "NAME", .doc = "the image is for this CPU" },
	{ .doc = "For an image that build made:" },
	{ "manifest", OPT_MANIFEST, "IMAGE.json",
	  .doc = "stands for DATA, HASH and all offsets; it needs ROOT or a certificate" },
	{ "cert", OPT_CERT, "CERT", .doc = "require a signature by this; may be repeated" },
	{ "unauthenticated", OPT_UNAUTHENTICATED, .doc = "check it against its manifest alone" },
	{ "unsigned", OPT_UNSIGNED, .doc = "open it without giving the kernel its signature" },
	{ "image", OPT_IMAGE, "FILE_OR_URL", .doc = "install this (the one beside the manifest)" },
	{ "seed", OPT_SEED, "OLD", .doc = "install blocks from here, not from the image" },
	{ .doc = "Stored in the superblock:" },
	{ "hash", OPT_HASH, "blake3", .doc = "the only hash, and the default" },
	{ "salt", OPT_SALT, "HEX", .doc = "up to 256 bytes, or - for none (32 random bytes)" },
	{ "uuid", OPT_UUID, "UUID", .doc = "(random)" },
	{ "format", OPT_FORMAT, "0|1", .doc = "1 puts the salt first, 0 last (1)" },
	{ "data-block-size", OPT_DATA_BLOCK_SIZE, "BYTES", .doc = "512 to 524288 (4096)" },
	{ "hash-block-size", OPT_HASH_BLOCK_SIZE, "BYTES", .doc = "512 to 524288 (4096)" },
	{ "data-blocks", OPT_DATA_BLOCKS, "N", .doc = "protect only the first N blocks (all)" },
	{ .doc = "To be given each time:" },
	{ "hash-offset", OPT_HASH_OFFSET, "BYTES", .doc = "where the area in HASH starts (0)" },
	{ "no-superblock", OPT_NO_SUPERBLOCK, .doc = "there is none; repeat the options above" },
	{ "fec-device", OPT_FEC_DEVICE, "PATH", .doc = "where the error correction data is" },
	{ "fec-offset", OPT_FEC_OFFSET, "BYTES", .doc = "where it starts (0)" },
	{ "fec-roots", OPT_FEC_ROOTS, "N", .doc = "parity bytes in each 255, from 2 to 24 (2)" },
	{ "root-hash-file", OPT_ROOT_FILE, "PATH", .doc = "ROOT, which format and build write" },
	{ .doc = "For open and table:" },
	{ "target", OPT_TARGET, "NAME", .doc = "verity-blake3, the default for open, or verity" },
	{ "ignore-corruption", OPT_IGNORE, .doc = "log a corrupt block, and return it" },
	{ "restart-on-corruption", OPT_RESTART, .doc = "restart at a corrupt block" },
	{ "panic-on-corruption", OPT_PANIC, .doc = "panic at a corrupt block" },
	{ "error-as-corruption", OPT_ERRORS, .doc = "restart or panic on I/O errors too" },
	{ "ignore-zero-blocks", OPT_ZERO_BLOCKS, .doc = "return zeros for them, unchecked" },
	{ "check-at-most-once", OPT_AT_MOST_ONCE, .doc = "check a block only at its first read" },
	{ "use-tasklets", OPT_TASKLETS, .doc = "try to check blocks without a worker" },
	{ .doc = "For open:" },
	{ "root-hash-signature", OPT_SIGNATURE, "PATH", .doc = "PKCS#7, or base64:TEXT" },
	{ "shared", OPT_SHARED, .doc = "allow DATA to be in another mapping as well" },
	{ "readahead", OPT_READAHEAD, "BYTES", .doc = "how far the kernel reads ahead in it" },
	{ .doc = "For dump:" },
	{ "veritytab", OPT_VERITYTAB, "NAME", .doc = "print a line for /etc/veritytab" },
	{ .doc = "For table:" },
	{ "dm-mod-create", OPT_DM_MOD_CREATE, "NAME", .doc = "print a dm-mod.create= parameter" },
	{ "data-as", OPT_DATA_AS, "DEVICE", .doc = "DATA's name where the table will be used" },
	{ "hash-as", OPT_HASH_AS, "DEVICE", .doc = "the same for HASH" },
	{ "fec-as", OPT_FEC_AS, "DEVICE", .doc = "the same for the FEC device" },
	{ .doc = "For close:" },
	{ "deferred", OPT_DEFERRED, .doc = "remove it when its last user is done" },
	{ "cancel-deferred", OPT_CANCEL, .doc = "take --deferred back" },
	{ .doc = "Others:" },
	{ "json", OPT_JSON, .doc = "print the result as JSON" },
	{ "num-threads", OPT_THREADS, "N", .doc = "at most N threads (one for each CPU)" },
	{ "verbose", OPT_VERBOSE, .doc = "confirm success" },
	{ "debug", OPT_DEBUG, .doc = "show the requests to device-mapper" },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *opt = state->input;

	if (key == ARGP_KEY_ARG || key >= NR_KEYS)
		return ARGP_ERR_UNKNOWN;

	arg = with_secrets(arg);
	if (key == OPT_MKFS_OPTION)
		words_add(&opt->for_mkfs, arg);
	else if (key == OPT_CERT)
		words_add(&opt->cred.certs, arg);
	else if (key == OPT_SEED)
		words_add(&opt->seeds, arg);
	else if (opt->given[key] && key >= FIRST_LONG_KEY && KEY_BIT(key) & ONLY_ONCE)
		die_usage(EXIT_PARAMS, "--%s is given twice, and can have only one value",
			  option_name(options, key));
	opt->given[key] = arg ?: "";
	return 0;
}

const struct argp verity_argp = { options, parse_option, "ACTION ARGUMENT...", .doc = doc };

/* The name of an option in @set that was given, or NULL. */
const char *any_given(const struct options *opt, u64 set)
{
	for (int key = FIRST_LONG_KEY; key < ARG_DATA; key++)
		if (opt->given[key] && KEY_BIT(key) & set)
			return option_name(options, key);
	return NULL;
}

static u64 read_u64(const struct options *opt, int key, u64 otherwise)
{
	u64 value = otherwise;

	if (opt->given[key] && !parse_u64(opt->given[key], &value))
		die_usage(EXIT_PARAMS, "--%s takes a whole number below 2^64, not '%s'",
			  option_name(options, key), opt->given[key]);
	return value;
}

static void read_params(struct options *opt)
{
	const char *salt = opt->given[OPT_SALT], *uuid = opt->given[OPT_UUID];
	const char *hash = opt->given[OPT_HASH];
	struct params *p = &opt->params;

	if (hash && strcasecmp(hash, "blake3"))
		die(EXIT_PARAMS, 0, "the only hash here is blake3: use veritysetup for %s", hash);
	if (salt && strcmp(salt, "-")) {
		p->salt_size = strlen(salt) / 2;
		if (strlen(salt) % 2 || p->salt_size > MAX_SALT_SIZE ||
		    !hex_decode(p->salt, salt, p->salt_size))
			die_usage(EXIT_PARAMS, "--salt takes up to 256 pairs of hex digits, or -");
	}
	if (uuid && uuid_parse(uuid, p->uuid))
		die_usage(EXIT_PARAMS, "--uuid looks like 12345678-1234-1234-1234-123456789abc");
	p->hash_type = read_u64(opt, OPT_FORMAT, 1);
	p->data_block_size = read_u64(opt, OPT_DATA_BLOCK_SIZE, 4096);
	p->hash_block_size = read_u64(opt, OPT_HASH_BLOCK_SIZE, 4096);
	p->data_blocks = read_u64(opt, OPT_DATA_BLOCKS, 0);
	refuse_if(params_check(p));
}

static void read_layout(struct options *opt)
{
	opt->hash_offset = read_u64(opt, OPT_HASH_OFFSET, 0);
	opt->fec_offset = read_u64(opt, OPT_FEC_OFFSET, 0);
	opt->fec_roots = read_u64(opt, OPT_FEC_ROOTS, 2);
	opt->sector_size = read_u64(opt, OPT_SECTOR_SIZE, 0);
	if (opt->fec_roots < MIN_ROOTS || opt->fec_roots > MAX_ROOTS)
		die(EXIT_PARAMS, 0, "--fec-roots must be from 2 to 24");
	/* With a device, the superblock and the plan of the tree have more to say. */
	if (opt->hash_offset % SECTOR_SIZE && !opt->given[ARG_HASH])
		die(EXIT_PARAMS, 0, "--hash-offset must be a multiple of 512");
	if (opt->fec_offset % SECTOR_SIZE)
		die(EXIT_PARAMS, 0, "--fec-offset must be a multiple of the block size");
	if (opt->given[OPT_SECTOR_SIZE] && opt->sector_size != SECTOR_SIZE &&
	    opt->sector_size != LARGE_SECTOR)
		die_usage(EXIT_PARAMS, "--sector-size is 512 or 4096");
}

static void read_mapping(struct options *opt)
{
	const char *const *given = opt->given, *target = given[OPT_TARGET] ?: STOCK_TARGET;
	bool ignore = given[OPT_IGNORE], restart = given[OPT_RESTART], panic = given[OPT_PANIC];

	if (ignore + restart + panic > 1)
		die_usage(EXIT_PARAMS, "choose one way to handle corruption");
	if (given[OPT_ERRORS] && !restart && !panic)
		die_usage(EXIT_PARAMS,
			  "--error-as-corruption needs --restart-on-corruption or --panic-on-corruption");
	if (given[OPT_DEFERRED] && given[OPT_CANCEL])
		die_usage(EXIT_PARAMS, "choose one of --deferred and --cancel-deferred");

	opt->flags = ignore << IGNORE_CORRUPTION | restart << RESTART_ON_CORRUPTION |
		     panic << PANIC_ON_CORRUPTION |
		     !!given[OPT_ZERO_BLOCKS] << IGNORE_ZERO_BLOCKS |
		     !!given[OPT_AT_MOST_ONCE] << CHECK_AT_MOST_ONCE |
		     !!given[OPT_TASKLETS] << USE_TASKLETS;
	if (given[OPT_ERRORS])
		opt->flags |= 1 << (restart ? RESTART_ON_ERROR : PANIC_ON_ERROR);
	opt->readahead = read_u64(opt, OPT_READAHEAD, 0);
	if (given[OPT_READAHEAD] &&
	    (!opt->readahead || opt->readahead % (4 * KiB) || opt->readahead > MAX_READAHEAD))
		die_usage(EXIT_PARAMS, "--readahead takes a multiple of 4096 bytes, up to 1 GiB");

	if (strcmp(target, STOCK_TARGET) && strcmp(target, BATCHING_TARGET))
		die_usage(EXIT_PARAMS, "--target is " STOCK_TARGET " or " BATCHING_TARGET);
	if (strcmp(target, STOCK_TARGET) && given[OPT_DM_MOD_CREATE])
		die_usage(EXIT_PARAMS, "--dm-mod-create works only with --target=" STOCK_TARGET);
}

void read_values(struct options *opt)
{
	struct credentials *cred = &opt->cred;

	max_threads = MIN(read_u64(opt, OPT_THREADS, 0), UINT_MAX);
	mapper_debug = opt->given[OPT_DEBUG];
	read_params(opt);
	read_layout(opt);
	read_mapping(opt);
	cred->root_hex = opt->given[ARG_ROOT];
	cred->root_file = opt->given[OPT_ROOT_FILE];
	cred->signature_file = opt->action->traits & SIGNS ? NULL : opt->given[OPT_SIGNATURE];
	cred->waived = opt->given[OPT_UNAUTHENTICATED];
	cred->flags = opt->flags;
	cred->target = opt->given[OPT_TARGET];
}
