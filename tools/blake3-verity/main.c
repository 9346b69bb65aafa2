// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-verity: veritysetup's command line, for BLAKE3. */
#include <string.h>
#include <unistd.h>

#include "boot/boot.h"
#include "options.h"

static const char doc[] =
"Make, check and open dm-verity volumes that use BLAKE3.\n"
"\n"
"  build DIR IMAGE             make an image of a folder, and IMAGE.json\n"
"  sign [IMAGE] [ROOT]         sign an image that is already built\n"
"  install DATA [HASH] [ROOT]  write an image to a slot, or mend the slot\n"
"  format DATA HASH            write the hash tree and print the root hash\n"
"  verify DATA HASH [ROOT]     check every block, in userspace\n"
"  repair DATA HASH [ROOT]     mend the damaged blocks that FEC can\n"
"  open DATA NAME HASH [ROOT]  map the volume as /dev/mapper/NAME\n"
"  close NAME                  remove the mapping\n"
"  status NAME                 describe the mapping\n"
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

enum {
	OPT_HASH = 'h', OPT_SALT = 's', OPT_VERBOSE = 'v',
	OPT_FS = FIRST_LONG_KEY, OPT_ALL_ROOT, OPT_MKFS_OPTION, OPT_FEC, OPT_SIGN_KEY,
	OPT_SIGN_CERT, OPT_SIGN_PASS_FILE, OPT_GPT, OPT_SECTOR_SIZE, OPT_USR, OPT_ARCH,
	OPT_MANIFEST, OPT_CERT, OPT_UNAUTHENTICATED, OPT_UNSIGNED, OPT_SEED, OPT_IMAGE,
	OPT_UUID, OPT_FORMAT, OPT_DATA_BLOCK_SIZE, OPT_HASH_BLOCK_SIZE, OPT_DATA_BLOCKS,
	OPT_HASH_OFFSET, OPT_NO_SUPERBLOCK, OPT_FEC_DEVICE, OPT_FEC_OFFSET, OPT_FEC_ROOTS,
	OPT_ROOT_FILE, OPT_TARGET, OPT_IGNORE, OPT_RESTART, OPT_PANIC, OPT_ERRORS, OPT_ZERO_BLOCKS,
	OPT_AT_MOST_ONCE, OPT_TASKLETS, OPT_SIGNATURE, OPT_SHARED,
	OPT_DM_MOD_CREATE, OPT_DATA_AS, OPT_HASH_AS, OPT_FEC_AS, OPT_DEFERRED, OPT_CANCEL,
	OPT_JSON, OPT_THREADS, OPT_DEBUG, NR_KEYS
};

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

/* Sets of options.  Every action takes COMMON, and those that have a letter. */
#define OPT(name)	KEY_BIT(OPT_##name)
#define PARAMS		(OPT(UUID) | OPT(FORMAT) | OPT(DATA_BLOCK_SIZE) | OPT(HASH_BLOCK_SIZE) | \
			 OPT(FEC_ROOTS))
#define COMMON		(PARAMS | OPT(THREADS) | OPT(DEBUG))
#define LAYOUT		(OPT(DATA_BLOCKS) | OPT(HASH_OFFSET) | OPT(NO_SUPERBLOCK) | \
			 OPT(FEC_DEVICE) | OPT(FEC_OFFSET))
/* An option that shapes a boot line also says that a manifest's line may have it. */
#define BOOTING		(OPT(TARGET) | OPT(IGNORE) | OPT(AT_MOST_ONCE))
#define FAILING		(OPT(RESTART) | OPT(PANIC) | OPT(ZERO_BLOCKS))
#define READING		(LAYOUT | BOOTING | OPT(ROOT_FILE) | OPT(MANIFEST) | OPT(CERT) | \
			 OPT(UNAUTHENTICATED))
#define CHECKING	(READING | OPT(SIGNATURE))
#define MAPPING		(READING | FAILING | OPT(ERRORS) | OPT(TASKLETS))
#define OPENING		(MAPPING | OPT(SIGNATURE) | OPT(SHARED))
#define CLOSING		(LAYOUT | OPT(DEFERRED) | OPT(CANCEL))
#define SIGNING		(OPT(SIGN_KEY) | OPT(SIGN_CERT) | OPT(SIGN_PASS_FILE))
#define BUILDING	(BOOTING | FAILING | SIGNING | OPT(ROOT_FILE) | OPT(FS) | OPT(ALL_ROOT) | \
			 OPT(MKFS_OPTION) | OPT(FEC) | OPT(GPT) | OPT(SECTOR_SIZE) | OPT(USR) | \
			 OPT(ARCH) | OPT(DATA_AS) | OPT(JSON))
/* Where a second value would silently undo a check or a signature, it is refused. */
#define ONLY_ONCE	(SIGNING | OPT(ROOT_FILE) | OPT(MANIFEST) | OPT(IMAGE) | OPT(SIGNATURE))

static struct verity v;

static const struct action {
	const char *name, *usage;
	int fewest, fewest_with_manifest;
	const char **operands[5];	/* where each is stored */
	void (*run)(struct verity *v);
	u64 options;
} actions[] = {
	{ "build", "DIR IMAGE", 2, 2, { &v.recipe.source, &v.recipe.image },
	  cmd_build, BUILDING },
	{ "sign", "[IMAGE] [ROOT]", 1, 0, { &v.data.path, &v.root_hex },
	  cmd_sign, CHECKING | SIGNING | OPT(ARCH) | OPT(JSON) },
	{ "install", "DATA [HASH] [ROOT]", 1, 1, { &v.data.path, &v.hash.path, &v.root_hex },
	  cmd_install, CHECKING | OPT(IMAGE) | OPT(SEED) | OPT(SECTOR_SIZE) | OPT(ARCH) |
		       OPT(JSON) },
	{ "format", "DATA HASH", 2, 2, { &v.data.path, &v.hash.path },
	  cmd_format, LAYOUT | OPT(ROOT_FILE) | OPT(JSON) },
	{ "verify", "DATA HASH [ROOT]", 2, 0, { &v.data.path, &v.hash.path, &v.root_hex },
	  cmd_verify, CHECKING | OPT(JSON) },
	{ "repair", "DATA HASH [ROOT]", 2, 0, { &v.data.path, &v.hash.path, &v.root_hex },
	  cmd_repair, CHECKING },
	{ "open", "DATA NAME HASH [ROOT]", 3, 1,
	  { &v.data.path, &v.name, &v.hash.path, &v.root_hex },
	  cmd_open, OPENING | OPT(UNSIGNED) },
	{ "close", "NAME", 1, 1, { &v.name }, cmd_close, CLOSING },
	{ "status", "NAME", 1, 1, { &v.name }, cmd_status, LAYOUT },
	{ "dump", "HASH", 1, 0, { &v.hash.path }, cmd_dump, READING | OPT(JSON) },
	{ "table", "DATA HASH [ROOT]", 2, 0, { &v.data.path, &v.hash.path, &v.root_hex },
	  cmd_table, MAPPING | OPT(DM_MOD_CREATE) | OPT(DATA_AS) | OPT(HASH_AS) | OPT(FEC_AS) },
	/* veritysetup's older spellings */
	{ "create", "NAME DATA HASH [ROOT]", 3, 3,
	  { &v.name, &v.data.path, &v.hash.path, &v.root_hex },
	  cmd_open, OPENING & ~OPT(MANIFEST) },
	{ "remove", "NAME", 1, 1, { &v.name }, cmd_close, CLOSING },
};

/* Each option's last value: "" if it takes none, and NULL if it was not given. */
static const char *given[NR_KEYS];

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key == ARGP_KEY_ARG || key >= NR_KEYS)
		return ARGP_ERR_UNKNOWN;

	arg = with_secrets(arg);
	if (key == OPT_MKFS_OPTION)
		words_add(&v.recipe.for_mkfs, arg);
	else if (key == OPT_CERT)
		words_add(&v.certs, arg);
	else if (key == OPT_SEED)
		words_add(&v.seeds, arg);
	else if (given[key] && key >= FIRST_LONG_KEY && KEY_BIT(key) & ONLY_ONCE)
		die_usage(EXIT_PARAMS, "--%s is given twice, and can have only one value",
			  option_name(options, key));
	given[key] = arg ?: "";
	return 0;
}

/* The name of an option in @set that was given, or NULL. */
static const char *any_given(u64 set)
{
	for (int key = FIRST_LONG_KEY; key < NR_KEYS; key++)
		if (given[key] && KEY_BIT(key) & set)
			return option_name(options, key);
	return NULL;
}

static u64 read_u64(int key, u64 otherwise)
{
	u64 value = otherwise;

	if (given[key] && !parse_u64(given[key], &value))
		die_usage(EXIT_PARAMS, "--%s takes a whole number below 2^64, not '%s'",
			  option_name(options, key), given[key]);
	return value;
}

static void read_volume_options(void)
{
	const char *salt = given[OPT_SALT], *uuid = given[OPT_UUID];
	struct params *p = &v.params;

	if (given[OPT_HASH] && strcasecmp(given[OPT_HASH], "blake3"))
		die(EXIT_PARAMS, 0, "the only hash here is blake3: use veritysetup for %s",
		    given[OPT_HASH]);
	if (salt && strcmp(salt, "-")) {
		p->salt_size = strlen(salt) / 2;
		if (strlen(salt) % 2 || p->salt_size > MAX_SALT_SIZE ||
		    !hex_decode(p->salt, salt, p->salt_size))
			die_usage(EXIT_PARAMS, "--salt takes up to 256 pairs of hex digits, or -");
	}
	if (uuid && uuid_parse(uuid, p->uuid))
		die_usage(EXIT_PARAMS, "--uuid looks like 12345678-1234-1234-1234-123456789abc");
	v.have_salt = salt;
	v.have_uuid = uuid;
	p->hash_type = read_u64(OPT_FORMAT, 1);
	p->data_block_size = read_u64(OPT_DATA_BLOCK_SIZE, 4096);
	p->hash_block_size = read_u64(OPT_HASH_BLOCK_SIZE, 4096);
	p->data_blocks = read_u64(OPT_DATA_BLOCKS, 0);
	v.hash_offset = read_u64(OPT_HASH_OFFSET, 0);
	v.no_superblock = given[OPT_NO_SUPERBLOCK];
	v.fec.path = given[OPT_FEC_DEVICE];
	v.fec_offset = read_u64(OPT_FEC_OFFSET, 0);
	v.fec_roots = read_u64(OPT_FEC_ROOTS, 2);
	if (params_check(p))
		die(EXIT_PARAMS, 0, "%s", params_check(p));
	if (v.fec_roots < MIN_ROOTS || v.fec_roots > MAX_ROOTS)
		die(EXIT_PARAMS, 0, "--fec-roots must be from 2 to 24");
	if (v.hash_offset % SECTOR_SIZE)
		die(EXIT_PARAMS, 0, "--hash-offset must be a multiple of 512");
	if (v.fec_offset % SECTOR_SIZE)
		die(EXIT_PARAMS, 0, "--fec-offset must be a multiple of the block size");
}

static void read_build_options(void)
{
	v.recipe.fs = given[OPT_FS];
	v.recipe.all_root = given[OPT_ALL_ROOT];
	v.recipe.fec = given[OPT_FEC];
	v.boot.gpt = given[OPT_GPT];
	v.recipe.sector_size = read_u64(OPT_SECTOR_SIZE, 0);
	if (given[OPT_SECTOR_SIZE] && v.recipe.sector_size != SECTOR_SIZE &&
	    v.recipe.sector_size != LARGE_SECTOR)
		die_usage(EXIT_PARAMS, "--sector-size is 512 or 4096");
	if (given[OPT_SIGN_PASS_FILE] && !given[OPT_SIGN_KEY] && !given[OPT_SIGN_CERT])
		die_usage(EXIT_PARAMS, "--sign-pass-file needs --sign-key");
	v.boot.usr = given[OPT_USR];
	v.recipe.arch = given[OPT_ARCH];
	v.recipe.have_data_block_size = given[OPT_DATA_BLOCK_SIZE];
	v.recipe.have_hash_block_size = given[OPT_HASH_BLOCK_SIZE];
	v.signing.key = given[OPT_SIGN_KEY];
	v.signing.cert = given[OPT_SIGN_CERT];
	v.signing.pass_file = given[OPT_SIGN_PASS_FILE];
}

static void read_mapping_options(void)
{
	bool ignore = given[OPT_IGNORE], restart = given[OPT_RESTART], panic = given[OPT_PANIC];

	if (ignore + restart + panic > 1)
		die_usage(EXIT_PARAMS, "choose one way to handle corruption");
	if (given[OPT_ERRORS] && !restart && !panic)
		die_usage(EXIT_PARAMS,
			  "--error-as-corruption needs --restart-on-corruption or --panic-on-corruption");
	if (given[OPT_DEFERRED] && given[OPT_CANCEL])
		die_usage(EXIT_PARAMS, "choose one of --deferred and --cancel-deferred");

	v.flags = ignore << IGNORE_CORRUPTION | restart << RESTART_ON_CORRUPTION |
		  panic << PANIC_ON_CORRUPTION | !!given[OPT_ZERO_BLOCKS] << IGNORE_ZERO_BLOCKS |
		  !!given[OPT_AT_MOST_ONCE] << CHECK_AT_MOST_ONCE |
		  !!given[OPT_TASKLETS] << USE_TASKLETS;
	if (given[OPT_ERRORS])
		v.flags |= 1 << (restart ? RESTART_ON_ERROR : PANIC_ON_ERROR);
	v.target = given[OPT_TARGET];
	v.shared = given[OPT_SHARED];
	v.boot_name = given[OPT_DM_MOD_CREATE];
	v.data_as = given[OPT_DATA_AS];
	v.hash_as = given[OPT_HASH_AS];
	v.fec_as = given[OPT_FEC_AS];
	v.deferred = given[OPT_DEFERRED];
	v.cancel_deferred = given[OPT_CANCEL];
}

static void read_other_options(void)
{
	v.manifest = given[OPT_MANIFEST];
	v.image = given[OPT_IMAGE];
	v.root_file = given[OPT_ROOT_FILE];
	v.signature_file = given[OPT_SIGNATURE];
	v.unauthenticated = given[OPT_UNAUTHENTICATED];
	v.without_signature = given[OPT_UNSIGNED];
	v.json = given[OPT_JSON];
	v.threads = read_u64(OPT_THREADS, 0);
	v.verbose = given[OPT_VERBOSE];
	mapper_debug = given[OPT_DEBUG];
}

static const struct action *find_action(const char *name)
{
	const struct action *action = actions;
	const char *misplaced;

	if (!name)
		die_usage(EXIT_PARAMS, "no action given");
	while (strcmp(action->name, name))
		if (++action == actions + countof(actions))
			die_usage(EXIT_PARAMS, "unknown action '%s'", name);

	misplaced = any_given(~(action->options | COMMON));
	if (misplaced)
		die_usage(EXIT_PARAMS, "--%s does not go with %s", misplaced, name);
	if (action->run == cmd_install && !v.manifest)
		die_usage(EXIT_PARAMS, "install needs --manifest");
	return action;
}

/* Whether the last of @count operands is no file, and looks like a root hash. */
static bool ends_in_root(const struct action *action, char **words, int count)
{
	const char *last = count ? words[count - 1] : "";
	u8 root[DIGEST_SIZE];

	/* It is the NAME in "open NAME" and in "open DATA NAME". */
	if (action->run == cmd_open && (count == 1 || (count == 2 && !access(words[0], F_OK))))
		return false;
	return strlen(last) == 2 * DIGEST_SIZE && hex_decode(root, last, DIGEST_SIZE) &&
	       access(last, F_OK);
}

/*
 * Where a manifest describes the volume, devices may be left out, so ROOT may come early.
 * An image with partitions describes itself.  Return true if such an image is all that is named.
 */
static bool read_operands(const struct action *action, char **words, int count)
{
	bool takes_image = !v.manifest && (action->run == cmd_verify ||
					   action->run == cmd_repair || action->run == cmd_sign);

	if ((v.manifest || (takes_image && count == 2)) && ends_in_root(action, words, count))
		v.root_hex = words[--count];
	if (takes_image && count == 1) {
		v.data.path = words[0];
		return true;
	}
	if (v.manifest && action->run == cmd_open && count == 1) {
		v.name = words[0];
		return false;
	}

	if (count < (v.manifest ? action->fewest_with_manifest : action->fewest))
		die_usage(EXIT_PARAMS, "%s takes %s", action->name, action->usage);
	for (int i = 0; i < count; i++) {
		if (!action->operands[i] || *action->operands[i])
			die_usage(EXIT_PARAMS, "%s takes %s", action->name, action->usage);
		*action->operands[i] = words[i];
	}
	return takes_image && action->run == cmd_sign;
}

static void refuse_volume_options(void)
{
	const char *name = given[OPT_SALT] ? "salt" : any_given(PARAMS | LAYOUT);

	if (name)
		die_usage(EXIT_PARAMS, "leave out --%s, which the %s gives", name,
			  v.manifest ? "manifest" : "image");
}

static void check_trust_options(const struct action *action)
{
	bool maps = action->run == cmd_open || action->run == cmd_table;

	if (v.signature_file && !v.certs.count && action->run != cmd_open &&
	    action->run != cmd_sign)
		die_usage(EXIT_PARAMS, "give --cert, against which to check the signature");
	if (v.unauthenticated && (v.certs.count || v.root_file || v.root_hex))
		die_usage(EXIT_PARAMS,
			  "leave out --unauthenticated, since there is a root hash or a certificate");
	if (any_given(BOOTING) && !v.manifest && !maps && action->run != cmd_build)
		die_usage(EXIT_PARAMS, "--%s does not go with %s", any_given(BOOTING),
			  action->name);
}

/* Without --target, open chooses for the running kernel, and a boot line leaves it to open. */
static void check_target(void)
{
	if (!v.target || !strcmp(v.target, STOCK_TARGET))
		return;
	if (strcmp(v.target, BATCHING_TARGET))
		die_usage(EXIT_PARAMS, "--target is " STOCK_TARGET " or " BATCHING_TARGET);
	if (v.boot_name)
		die_usage(EXIT_PARAMS, "--dm-mod-create works only with --target=" STOCK_TARGET);
}

static void protect_inputs(const struct action *action)
{
	protect_input(v.signing.key, NULL);
	protect_input(v.signing.cert, NULL);
	protect_input(v.signing.pass_file, NULL);
	protect_input(v.signature_file, NULL);
	for (size_t i = 0; i < v.certs.count; i++)
		protect_input(v.certs.words[i], NULL);
	for (size_t i = 0; i < v.seeds.count; i++)
		protect_input(v.seeds.words[i], NULL);
	if (action->run != cmd_build && action->run != cmd_format)
		protect_input(v.root_file, NULL);
	if (action->run != cmd_sign)
		protect_input(v.manifest, NULL);
}

static const struct argp argp = { options, parse_option, "ACTION ARGUMENT...", .doc = doc };

/* The options have been parsed.  @words are the action and its @count operands. */
static const struct action *read_command(char **words, int count)
{
	const struct action *action;
	bool only_image;

	read_other_options();
	action = find_action(words[0]);
	only_image = read_operands(action, words + 1, count);
	if (v.json && action->run == cmd_verify)
		damage_json_on_failure(&v);
	read_volume_options();
	read_build_options();
	read_mapping_options();
	check_target();
	check_trust_options(action);
	if (v.manifest || only_image)
		refuse_volume_options();
	protect_inputs(action);
	/* install fetches the manifest itself, and sign locks it first. */
	if (v.manifest && action->run != cmd_install && action->run != cmd_sign)
		adopt_manifest(&v);
	else if (only_image && action->run != cmd_sign)
		adopt_image(&v, NULL);
	return action;
}

struct verity *read_open_command(const struct words *list, const char *data, const char *name,
				 const char *hash, const char *root)
{
	const char *const operands[] = { "open", data, name, hash, root };
	struct words argv = {};

	words_add(&argv, program_invocation_short_name);
	for (size_t i = 0; i < list->count; i++)
		words_add(&argv, xasprintf("--%s", list->words[i]));
	/* --help and --version would exit with status 0, and so let the boot go on. */
	if (argp_parse(&argp, argv.count, (char **)argv.words, ARGP_NO_HELP, NULL, NULL))
		die(EXIT_PARAMS, 0, "cannot read the options of %s", name);
	read_command((char **)operands, countof(operands) - 1);
	return &v;
}

/* The boot's hooks take their arguments as they are, with no options and no secrets. */
static const struct {
	const char *name;
	int fewest;
	int (*run)(int argc, char **argv);
} hooks[] = {
	{ "boot-open-root", 1, boot_open_root },
	{ "boot-is-ours", 0, boot_is_ours },
	{ "boot-attach", 6, boot_attach },
};

int main(int argc, char **argv)
{
	char **words;

	tool_init();
	status_no_memory = EXIT_MEMORY;
	argp_err_exit_status = EXIT_PARAMS;
	for (size_t i = 0; i < countof(hooks); i++)
		if (argc - 2 >= hooks[i].fewest && !strcmp(argv[1], hooks[i].name))
			return finish(hooks[i].run(argc - 2, argv + 2));
	v.argv = hide_secrets(argc, argv);
	words = parse_options(&argp, 0, argc, argv);
	for (char **word = words; *word; word++)
		*word = with_secrets(*word);
	read_command(words, argv + argc - words - 1)->run(&v);
	if (v.verbose && !v.json)
		puts("Command successful.");
	return finish(0);
}
