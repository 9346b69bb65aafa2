// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-verity: veritysetup's command line, for BLAKE3. */
#include <string.h>

#include "options.h"
#include "verity.h"

static const char help[] =
"Usage: blake3-verity [OPTION]... ACTION ARGUMENT...\n"
"Make, check and open dm-verity volumes that use BLAKE3.\n"
"\n"
"  format DATA HASH            write the hash tree and print the root hash\n"
"  verify DATA HASH [ROOT]     check every block, in userspace\n"
"  open DATA NAME HASH [ROOT]  map the volume as /dev/mapper/NAME\n"
"  close NAME                  remove the mapping\n"
"  status NAME                 describe the mapping\n"
"  dump HASH                   show the superblock\n"
"  table DATA HASH [ROOT]      print the device-mapper table\n"
"\n"
"DATA and HASH are block devices or image files, and may be the same one.\n"
"\n"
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
"      --root-hash-file=PATH    format writes the root hash there; others read it\n"
"For open and table:\n"
"      --target=NAME            verity-blake3 is faster, but has no FEC (verity)\n"
"      --ignore-corruption, --restart-on-corruption, --panic-on-corruption\n"
"      --error-as-corruption    restart or panic on I/O errors too\n"
"      --ignore-zero-blocks, --check-at-most-once, --use-tasklets\n"
"For open:\n"
"      --root-hash-signature=PATH  a PKCS#7 signature for the kernel to check\n"
"      --shared                 allow DATA to be in another mapping as well\n"
"For table:\n"
"      --dm-mod-create=NAME     print a dm-mod.create= kernel parameter instead\n"
"      --data-as=DEVICE, --hash-as=DEVICE, --fec-as=DEVICE\n"
"                               the devices' names where the table will be used\n"
"For close:\n"
"      --deferred               remove it when its last user is done\n"
"      --cancel-deferred        take that back\n"
"Others:\n"
"      --num-threads=N          at most N threads (one for each CPU)\n"
"  -v, --verbose, --debug       confirm success; show device-mapper requests\n"
"      --help, -V, --version\n"
"\n"
"Examples:\n"
"  blake3-verity format disk.img disk.hash --root-hash-file=disk.root\n"
"  blake3-verity open disk.img vroot disk.hash --root-hash-file=disk.root\n"
"  mount -o ro /dev/mapper/vroot /mnt\n"
"\n"
"Exit status: 1 bad parameters or wrong root hash, 2 corrupt data,\n"
"3 out of memory, 4 no such device, 5 device busy.\n";

static struct verity v = {
	.params = { .hash_type = 1, .data_block_size = 4096, .hash_block_size = 4096 },
	.fec_roots = 2,
	.target = STOCK_TARGET,
};

static const char *hash_name = "blake3", *salt, *uuid;
static bool flag[NR_FLAGS], error_as_corruption, want_help, want_version;

static const struct action {
	struct command command;
	void (*run)(struct verity *v);
} actions[] = {
	{ { "format", "DATA HASH" }, cmd_format },
	{ { "verify", "DATA HASH [ROOT]" }, cmd_verify },
	{ { "open", "DATA NAME HASH [ROOT]" }, cmd_open },
	{ { "close", "NAME" }, cmd_close },
	{ { "status", "NAME" }, cmd_status },
	{ { "dump", "HASH" }, cmd_dump },
	{ { "table", "DATA HASH [ROOT]" }, cmd_table },
	/* veritysetup's older spellings */
	{ { "create", "NAME DATA HASH [ROOT]" }, cmd_open },
	{ { "remove", "NAME" }, cmd_close },
};

static struct setting operands[] = {
	{ "DATA", .text = &v.data.path },
	{ "HASH", .text = &v.hash.path },
	{ "NAME", .text = &v.name },
	{ "ROOT", .text = &v.root_hex },
	{}
};

#define MAPPING	"open create table"

static struct setting options[] = {
	{ "hash", .text = &hash_name, .letter = 'h' },
	{ "salt", .text = &salt, .letter = 's' },
	{ "uuid", .text = &uuid },
	{ "format", .number = &v.params.hash_type },
	{ "data-block-size", .number = &v.params.data_block_size },
	{ "hash-block-size", .number = &v.params.hash_block_size },
	{ "data-blocks", .number = &v.params.data_blocks },
	{ "hash-offset", .number = &v.hash_offset },
	{ "no-superblock", .set = &v.no_superblock },
	{ "fec-device", .text = &v.fec.path },
	{ "fec-offset", .number = &v.fec_offset },
	{ "fec-roots", .number = &v.fec_roots },
	{ "root-hash-file", .text = &v.root_file, .only = "format verify " MAPPING },
	{ "target", .text = &v.target, .only = MAPPING },
	{ "ignore-corruption", .set = &flag[IGNORE_CORRUPTION], .only = MAPPING },
	{ "restart-on-corruption", .set = &flag[RESTART_ON_CORRUPTION], .only = MAPPING },
	{ "panic-on-corruption", .set = &flag[PANIC_ON_CORRUPTION], .only = MAPPING },
	{ "error-as-corruption", .set = &error_as_corruption, .only = MAPPING },
	{ "ignore-zero-blocks", .set = &flag[IGNORE_ZERO_BLOCKS], .only = MAPPING },
	{ "check-at-most-once", .set = &flag[CHECK_AT_MOST_ONCE], .only = MAPPING },
	{ "use-tasklets", .set = &flag[USE_TASKLETS], .only = MAPPING },
	{ "root-hash-signature", .text = &v.signature_file, .only = "open create" },
	{ "shared", .set = &v.shared, .only = "open create" },
	{ "dm-mod-create", .text = &v.boot_name, .only = "table" },
	{ "data-as", .text = &v.data_as, .only = "table" },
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

static void check_target(void)
{
	const char *lacks = v.fec.path ? "--fec-device" : flag[USE_TASKLETS] ? "--use-tasklets" :
			    v.boot_name ? "--dm-mod-create" : NULL;

	if (!strcmp(v.target, STOCK_TARGET))
		return;
	if (strcmp(v.target, BATCHING_TARGET))
		die_usage(EXIT_PARAMS, "--target is " STOCK_TARGET " or " BATCHING_TARGET);
	if (lacks)
		die_usage(EXIT_PARAMS, "%s works only with --target=" STOCK_TARGET, lacks);
}

int main(int argc, char **argv)
{
	const struct action *action;
	char **words;

	tool_init();
	status_no_memory = EXIT_MEMORY;
	words = read_options(&syntax, argc, argv);
	if (want_help)
		exit_with_help(help);
	if (want_version)
		exit_with_version();
	action = read_command(&syntax, words, actions, countof(actions), sizeof(*actions));
	read_params();
	read_flags();
	check_target();

	action->run(&v);
	if (v.verbose)
		puts("Command successful.");
	return finish(0);
}
