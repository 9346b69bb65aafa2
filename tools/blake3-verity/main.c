// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3-verity: veritysetup's command line, for BLAKE3. */
#include <getopt.h>
#include <string.h>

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
};

static const char *hash_name = "blake3", *salt, *uuid;
static bool flag[NR_FLAGS], error_as_corruption, want_help, want_version;

#define DATA	(&v.data.path)
#define HASH	(&v.hash.path)
#define NAME	(&v.name)
#define ROOT	(&v.root_hex)

static const struct action {
	const char *name;
	void (*run)(struct verity *v);
	const char *usage;
	const char **args[5];
} actions[] = {
	{ "format", cmd_format, "DATA HASH", { DATA, HASH } },
	{ "verify", cmd_verify, "DATA HASH [ROOT]", { DATA, HASH, ROOT } },
	{ "open", cmd_open, "DATA NAME HASH [ROOT]", { DATA, NAME, HASH, ROOT } },
	{ "close", cmd_close, "NAME", { NAME } },
	{ "status", cmd_status, "NAME", { NAME } },
	{ "dump", cmd_dump, "HASH", { HASH } },
	{ "table", cmd_table, "DATA HASH [ROOT]", { DATA, HASH, ROOT } },
	/* veritysetup's older spellings */
	{ "create", cmd_open, "NAME DATA HASH [ROOT]", { NAME, DATA, HASH, ROOT } },
	{ "remove", cmd_close, "NAME", { NAME } },
};

#define MAPPING	"open create table"

/* Each has one of @set, @number and @text.  @only lists its actions, if not all. */
static const struct setting {
	const char *name;
	bool *set;
	u64 *number;
	const char **text;
	const char *only;
	char letter;
} settings[] = {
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
};

static bool given[countof(settings)];

static void read_options(int argc, char **argv)
{
	struct option options[countof(settings) + 1] = {};
	int code;

	for (size_t i = 0; i < countof(settings); i++)
		options[i] = (struct option){ settings[i].name, !settings[i].set, NULL,
					      settings[i].letter ?: 256 + (int)i };

	while ((code = getopt_long(argc, argv, "h:s:vV", options, NULL)) != -1) {
		const struct setting *s;
		size_t i = 0;

		if (code == '?')
			die_usage(EXIT_PARAMS, NULL);
		while (options[i].val != code)
			i++;
		s = &settings[i];
		given[i] = true;
		if (s->set)
			*s->set = true;
		else if (s->text)
			*s->text = optarg;
		else if (!parse_u64(optarg, s->number))
			die_usage(EXIT_PARAMS, "--%s takes a whole number below 2^64, not '%s'",
				  s->name, optarg);
	}
}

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

static const struct action *read_action(char **words)
{
	const struct action *action = actions;
	size_t n = 0;

	if (!*words)
		die_usage(EXIT_PARAMS, "no action given");
	while (strcmp(action->name, *words))
		if (++action == actions + countof(actions))
			die_usage(EXIT_PARAMS, "unknown action '%s'", *words);

	for (words++; words[n] && action->args[n]; n++)
		*action->args[n] = words[n];
	if (words[n] || (action->args[n] && action->args[n] != ROOT))
		die_usage(EXIT_PARAMS, "%s takes %s", action->name, action->usage);

	for (size_t i = 0; i < countof(settings); i++)
		if (given[i] && settings[i].only && !strstr(settings[i].only, action->name))
			die_usage(EXIT_PARAMS, "--%s does not go with %s", settings[i].name,
				  action->name);
	return action;
}

int main(int argc, char **argv)
{
	const struct action *action;

	tool_init();
	status_no_memory = EXIT_MEMORY;
	read_options(argc, argv);
	if (want_help)
		exit_with_help(help);
	if (want_version)
		exit_with_version();
	action = read_action(argv + optind);
	read_params();
	read_flags();

	action->run(&v);
	if (v.verbose)
		puts("Command successful.");
	return finish(0);
}
