// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-verity: veritysetup's command line, for BLAKE3. */
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "verity.h"

static const char help[] =
"Usage: blake3-verity [OPTION]... ACTION ARGUMENT...\n"
"Make, check and open dm-verity volumes that use BLAKE3.\n"
"\n"
"  build DIR IMAGE             make a protected image of a folder, and IMAGE.json\n"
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
"\n"
"For build, whose DIR may also be a tar archive (- for stdin) or a file system:\n"
"      --fs=TYPE                erofs, squashfs or ext4 (erofs)\n"
"      --all-root               make root the owner of all files\n"
"      --mkfs-option=WORD       pass WORD on to mkfs; may be repeated\n"
"      --fec                    append error correction data\n"
"      --sign-key=KEY, --sign-cert=CERT  sign, with files or pkcs11: URIs\n"
"      --sign-pass-file=PATH    the key's passphrase or PIN is in this file\n"
"      --gpt                    make a disk with partitions that systemd finds\n"
"      --sector-size=512|4096   that of the disk that will hold the image (512)\n"
"      --usr, --arch=NAME       the image is for /usr; for that CPU\n"
"For an image that build made:\n"
"      --manifest=IMAGE.json    stands for DATA, HASH and all offsets; it needs\n"
"                               ROOT, or a certificate here or in verity.d\n"
"      --cert=CERT              require a signature by this; may be repeated\n"
"      --unauthenticated        ask only whether it matches its own manifest\n"
"      --unsigned               open it without giving the kernel its signature\n"
"For install, whose --manifest may also be a URL:\n"
"      --seed=OLD               take blocks from here, not from the image\n"
"Stored in the superblock:\n"
"  -h, --hash=blake3            the only hash, and the default\n"
"  -s, --salt=HEX               up to 256 bytes, or - for none (32 random bytes)\n"
"      --uuid=UUID              (random)\n"
"      --format=0|1             1 puts the salt first, 0 last (1)\n"
"      --data-block-size=BYTES  a power of two from 512 to 524288 (4096)\n"
"      --hash-block-size=BYTES  likewise (4096)\n"
"      --data-blocks=N          protect only the first N blocks (all)\n"
"To be given each time:\n"
"      --hash-offset=BYTES      where the hash area starts in HASH (0)\n"
"      --no-superblock          the volume has none; repeat the options above\n"
"      --fec-device=PATH        where the error correction data is\n"
"      --fec-offset=BYTES       where it starts (0)\n"
"      --fec-roots=N            parity bytes in each 255, from 2 to 24 (2)\n"
"      --root-hash-file=PATH    format and build write ROOT there; others read it\n"
"For open and table:\n"
"      --target=NAME            verity-blake3, the default for open, or verity\n"
"      --ignore-corruption, --restart-on-corruption, --panic-on-corruption\n"
"      --error-as-corruption    restart or panic on I/O errors too\n"
"      --ignore-zero-blocks, --check-at-most-once, --use-tasklets\n"
"For open:\n"
"      --root-hash-signature=PATH  a PKCS#7 signature, or base64:TEXT\n"
"      --shared                 allow DATA to be in another mapping as well\n"
"For table:\n"
"      --dm-mod-create=NAME     print a dm-mod.create= kernel parameter instead\n"
"      --data-as=DEVICE, --hash-as=DEVICE, --fec-as=DEVICE\n"
"                               the devices' names where the table will be used\n"
"For close:\n"
"      --deferred               remove it when its last user is done\n"
"      --cancel-deferred        take that back\n"
"Others:\n"
"      --json                   print the result as JSON\n"
"      --num-threads=N          at most N threads (one for each CPU)\n"
"  -v, --verbose, --debug       confirm success; show device-mapper requests\n"
"      --help, -V, --version\n"
"\n"
"Examples:\n"
"  blake3-verity build folder root.img --root-hash-file=root.txt\n"
"  blake3-verity verify --manifest=root.img.json --root-hash-file=root.txt\n"
"  blake3-verity format disk.img disk.hash --root-hash-file=disk.root\n"
"  blake3-verity open disk.img vroot disk.hash --root-hash-file=disk.root\n"
"  mount -o ro /dev/mapper/vroot /mnt\n"
"\n"
"Exit status: 1 bad parameters or wrong root hash, 2 corrupt data,\n"
"3 out of memory, 4 no such device, 5 device busy.\n";

static struct verity v = {
	.params = { .hash_type = 1, .data_block_size = 4096, .hash_block_size = 4096 },
	.fec_roots = 2,
};

static const char *hash_name = "blake3", *salt, *uuid, *mkfs_option, *word;
static bool flag[NR_FLAGS], error_as_corruption, want_help, want_version;

static struct action {
	struct command command;
	void (*run)(struct verity *v);
	const char *usage_with_manifest;
} actions[] = {
	{ { "build", "DIR IMAGE" }, cmd_build, NULL },
	{ { "sign", "DATA [ROOT]" }, cmd_sign, "[DATA] [ROOT]" },
	{ { "install", "DATA [HASH] [ROOT]" }, cmd_install, NULL },
	{ { "format", "DATA HASH" }, cmd_format, NULL },
	{ { "verify", "DATA HASH [ROOT]" }, cmd_verify, "[DATA] [HASH] [ROOT]" },
	{ { "repair", "DATA HASH [ROOT]" }, cmd_repair, "[DATA] [HASH] [ROOT]" },
	{ { "open", "DATA NAME HASH [ROOT]" }, cmd_open, "DATA NAME [HASH] [ROOT]" },
	{ { "close", "NAME" }, cmd_close, NULL },
	{ { "status", "NAME" }, cmd_status, NULL },
	{ { "dump", "HASH" }, cmd_dump, "[HASH]" },
	{ { "table", "DATA HASH [ROOT]" }, cmd_table, "[DATA] [HASH] [ROOT]" },
	/* veritysetup's older spellings */
	{ { "create", "NAME DATA HASH [ROOT]" }, cmd_open, NULL },
	{ { "remove", "NAME" }, cmd_close, NULL },
};

static struct setting operands[] = {
	{ "DATA", .text = &v.data.path },
	{ "HASH", .text = &v.hash.path },
	{ "DIR", .text = &v.recipe.source },
	{ "IMAGE", .text = &v.recipe.image },
	{ "NAME", .text = &v.name },
	{ "ROOT", .text = &v.root_hex },
	{}
};

#define MAPPING		"open create table"
#define CHECKING	"verify repair open create sign install"
#define READING		"dump table " CHECKING
/* An option that shapes a boot line also says that a manifest's line may have it. */
#define BOOTING		"build " READING
#define NOT_BUILD	"format dump status close remove table " CHECKING

static void add_mkfs_option(const struct setting *setting)
{
	struct recipe *r = &v.recipe;

	r->mkfs_options = xresize(r->mkfs_options, r->nr_mkfs_options + 1, sizeof(char *));
	r->mkfs_options[r->nr_mkfs_options++] = mkfs_option;
}

static void note_block_size(const struct setting *setting)
{
	v.recipe.have_data_block_size |= setting->number == &v.params.data_block_size;
	v.recipe.have_hash_block_size |= setting->number == &v.params.hash_block_size;
}

static void add_word(struct words *list)
{
	list->words = xresize(list->words, list->count + 1, sizeof(*list->words));
	list->words[list->count++] = word;
}

static void add_cert(const struct setting *setting)
{
	add_word(&v.certs);
}

static void add_seed(const struct setting *setting)
{
	add_word(&v.seeds);
}

static struct setting options[] = {
	{ "hash", .text = &hash_name, .letter = 'h' },
	{ "salt", .text = &salt, .letter = 's' },
	{ "uuid", .text = &uuid },
	{ "format", .number = &v.params.hash_type },
	{ "data-block-size", .number = &v.params.data_block_size, .each = note_block_size },
	{ "hash-block-size", .number = &v.params.hash_block_size, .each = note_block_size },
	{ "data-blocks", .number = &v.params.data_blocks, .only = NOT_BUILD },
	{ "hash-offset", .number = &v.hash_offset, .only = NOT_BUILD },
	{ "no-superblock", .set = &v.no_superblock, .only = NOT_BUILD },
	{ "fec-device", .text = &v.fec.path, .only = NOT_BUILD },
	{ "fec-offset", .number = &v.fec_offset, .only = NOT_BUILD },
	{ "fec-roots", .number = &v.fec_roots },
	{ "root-hash-file", .text = &v.root_file, .only = "build format " READING, .once = true },
	{ "manifest", .text = &v.manifest, .only = "verify repair open table dump sign install",
	  .needed_by = "install", .once = true },
	{ "seed", .text = &word, .only = "install", .each = add_seed },
	{ "cert", .text = &word, .only = READING, .each = add_cert },
	{ "unauthenticated", .set = &v.unauthenticated, .only = READING },
	{ "unsigned", .set = &v.without_signature, .only = "open" },
	{ "fs", .text = &v.recipe.fs, .only = "build" },
	{ "all-root", .set = &v.recipe.all_root, .only = "build" },
	{ "mkfs-option", .text = &mkfs_option, .only = "build", .each = add_mkfs_option },
	{ "fec", .set = &v.recipe.fec, .only = "build" },
	{ "sign-key", .text = &v.signing.key, .only = "build sign", .once = true },
	{ "sign-cert", .text = &v.signing.cert, .only = "build sign", .once = true },
	{ "sign-pass-file", .text = &v.signing.pass_file, .only = "build sign", .once = true },
	{ "gpt", .set = &v.recipe.gpt, .only = "build" },
	{ "sector-size", .number = &v.recipe.sector_size, .only = "build install" },
	{ "usr", .set = &v.recipe.usr, .only = "build" },
	{ "arch", .text = &v.recipe.arch, .only = "build sign install" },
	{ "json", .set = &v.json, .only = "build sign install format dump verify" },
	{ "target", .text = &v.target, .only = BOOTING },
	{ "ignore-corruption", .set = &flag[IGNORE_CORRUPTION], .only = BOOTING },
	{ "restart-on-corruption", .set = &flag[RESTART_ON_CORRUPTION], .only = "build " MAPPING },
	{ "panic-on-corruption", .set = &flag[PANIC_ON_CORRUPTION], .only = "build " MAPPING },
	{ "error-as-corruption", .set = &error_as_corruption, .only = MAPPING },
	{ "ignore-zero-blocks", .set = &flag[IGNORE_ZERO_BLOCKS], .only = "build " MAPPING },
	{ "check-at-most-once", .set = &flag[CHECK_AT_MOST_ONCE], .only = BOOTING },
	{ "use-tasklets", .set = &flag[USE_TASKLETS], .only = MAPPING },
	{ "root-hash-signature", .text = &v.signature_file, .only = CHECKING, .once = true },
	{ "shared", .set = &v.shared, .only = "open create" },
	{ "dm-mod-create", .text = &v.boot_name, .only = "table" },
	{ "data-as", .text = &v.data_as, .only = "build table" },
	{ "hash-as", .text = &v.hash_as, .only = "table" },
	{ "fec-as", .text = &v.fec_as, .only = "table" },
	{ "deferred", .set = &v.deferred, .only = "close remove" },
	{ "cancel-deferred", .set = &v.cancel_deferred, .only = "close remove" },
	{ "num-threads", .number = &v.threads },
	{ "verbose", .set = &v.verbose, .letter = 'v' },
	{ "debug", .set = &v.debug },
	{ "help", .set = &want_help },
	{ "usage", .set = &want_help },
	{ "version", .set = &want_version, .letter = 'V' },
	{}
};

/* -h is --hash here, so --help and --version are among the options. */
static const struct syntax syntax = {
	options, operands, .status = EXIT_PARAMS, .like_veritysetup = true,
};

static void read_params(void)
{
	struct params *p = &v.params;

	if (strcasecmp(hash_name, "blake3"))
		die(EXIT_PARAMS, 0, "the only hash here is blake3: use veritysetup for %s",
		    hash_name);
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
}

static void read_flags(void)
{
	if (flag[IGNORE_CORRUPTION] + flag[RESTART_ON_CORRUPTION] + flag[PANIC_ON_CORRUPTION] > 1)
		die_usage(EXIT_PARAMS, "choose one way to handle corruption");
	if (error_as_corruption && !flag[RESTART_ON_CORRUPTION] && !flag[PANIC_ON_CORRUPTION])
		die_usage(EXIT_PARAMS,
			  "--error-as-corruption needs --restart-on-corruption or --panic-on-corruption");
	if (v.deferred && v.cancel_deferred)
		die_usage(EXIT_PARAMS, "choose one of --deferred and --cancel-deferred");

	flag[RESTART_ON_ERROR] = error_as_corruption && flag[RESTART_ON_CORRUPTION];
	flag[PANIC_ON_ERROR] = error_as_corruption && flag[PANIC_ON_CORRUPTION];
	for (int i = 0; i < NR_FLAGS; i++)
		v.flags |= flag[i] << i;
}

/* An operand that is no file, and looks like a root hash, need not wait for its turn. */
static void take_root_operand(char **words)
{
	u8 root[DIGEST_SIZE];
	size_t n = 0;

	while (words[n])
		n++;
	if (n < 2 || v.root_hex || strlen(words[n - 1]) != 2 * DIGEST_SIZE ||
	    !hex_decode(root, words[n - 1], DIGEST_SIZE) || !access(words[n - 1], F_OK))
		return;
	/* It is the NAME in "open NAME" and in "open DATA NAME". */
	if (!strcmp(words[0], "open") && (n == 2 || (n == 3 && !access(words[1], F_OK))))
		return;
	v.root_hex = words[n - 1];
	words[n - 1] = NULL;
}

/* An image with partitions describes itself, so it may be the only device that is named. */
static bool names_only_an_image(char **words)
{
	if (!words[0] || (strcmp(words[0], "verify") && strcmp(words[0], "repair") &&
			  strcmp(words[0], "sign")))
		return false;
	if (words[1] && words[2] && !words[3])
		take_root_operand(words);
	return words[1] && !words[2];
}

/* With a manifest, the devices and the root hash may be left out. */
static void shorten_usage(char **words)
{
	take_root_operand(words);
	for (struct action *a = actions; a < actions + countof(actions); a++) {
		if (!a->usage_with_manifest)
			continue;
		a->command.usage = a->usage_with_manifest;
		if (a->run == cmd_open && (!words[0] || !words[1] || !words[2]))
			a->command.usage = "NAME";
	}
}

static void refuse_volume_options(void)
{
	/* The options from --salt to --fec-roots describe the volume. */
	for (const struct setting *s = options + 1; s->text != &v.root_file; s++)
		if (s->given)
			die_usage(EXIT_PARAMS, "leave out --%s, which the %s gives", s->name,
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
	if ((v.flags || v.target) && !v.manifest && !maps && action->run != cmd_build)
		die_usage(EXIT_PARAMS, "--%s does not go with %s",
			  flag_options(v.flags, " --") ?: "target", action->command.name);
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

int main(int argc, char **argv)
{
	const struct action *action;
	bool only_image;
	char **words;

	tool_init();
	status_no_memory = EXIT_MEMORY;
	v.argv = hide_secrets(argc, argv);
	words = read_options(&syntax, argc, argv);
	if (want_help)
		exit_with_help(help);
	if (want_version)
		exit_with_version();
	only_image = !v.manifest && names_only_an_image(words);
	if (v.manifest || only_image)
		shorten_usage(words);
	action = read_command(&syntax, words, actions, countof(actions), sizeof(*actions));
	if (v.json && action->run == cmd_verify)
		damage_json_on_failure(&v);
	read_params();
	read_flags();
	check_target();
	check_trust_options(action);
	if (v.manifest || only_image)
		refuse_volume_options();
	/* install fetches the manifest itself. */
	if (v.manifest && action->run != cmd_install)
		adopt_manifest(&v);
	else if (only_image && !adopt_partitions(&v, v.data.path))
		die_usage(EXIT_PARAMS,
			  "%s has no sound partition table, so give --manifest%s", v.data.path,
			  action->run == cmd_sign ? "" : ", or else DATA HASH [ROOT]");

	action->run(&v);
	if (v.verbose && !v.json)
		puts("Command successful.");
	return finish(0);
}
