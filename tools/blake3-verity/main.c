// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * blake3-verity: veritysetup's command line, for BLAKE3.  Each folder has one header, which
 * opens with its map, and includes only go down this list:
 *
 *   builder/cmd/	the actions build, sign and install
 *   boot/		what the hooks of the initramfs and of systemd run
 *   cmd/		the other actions
 *   cli/		the options, and what is printed
 *   builder/		the work of its three actions, which needs large libraries
 *   image/		manifests, partitions, boot lines and trust
 *   map/		the device-mapper
 *   check/		checking and repairing
 *   volume/		devices, geometry, hashing and parity
 */
#include "boot/boot.h"
#include "cmd/cmd.h"

#define FAILING		(OPT(RESTART) | OPT(PANIC) | OPT(ZERO_BLOCKS))
#define READING		(LAYOUT | BOOTING | OPT(ROOT_FILE) | OPT(MANIFEST) | OPT(CERT) | \
			 OPT(UNAUTHENTICATED))
#define CHECKING	(READING | OPT(SIGNATURE))
#define MAPPING		(READING | FAILING | OPT(ERRORS) | OPT(TASKLETS))
#define OPENING		(MAPPING | OPT(SIGNATURE) | OPT(SHARED) | OPT(READAHEAD))
#define CLOSING		(LAYOUT | OPT(DEFERRED) | OPT(CANCEL))
#define BUILDING	(BOOTING | FAILING | SIGNING | OPT(ROOT_FILE) | OPT(FS) | OPT(ALL_ROOT) | \
			 OPT(MKFS_OPTION) | OPT(FEC) | OPT(GPT) | OPT(SECTOR_SIZE) | OPT(USR) | \
			 OPT(ARCH) | OPT(DATA_AS) | OPT(JSON))

static const struct action table[] = {
	{ "build", "DIR IMAGE", 2, 2, { ARG_SOURCE, ARG_IMAGE },
	  cmd_build, BUILDING, WRITES_ROOT | MAKES_TABLE },
	{ "sign", "[IMAGE] [ROOT]", 1, 0, { ARG_DATA, ARG_ROOT },
	  cmd_sign, CHECKING | SIGNING | OPT(ARCH) | OPT(JSON), TAKES_IMAGE | SIGNS },
	{ "install", "DATA [HASH] [ROOT]", 1, 1, { ARG_DATA, ARG_HASH, ARG_ROOT },
	  cmd_install, CHECKING | OPT(IMAGE) | OPT(SEED) | OPT(SECTOR_SIZE) | OPT(ARCH) | OPT(JSON),
	  NEEDS_MANIFEST },
	{ "format", "DATA HASH", 2, 2, { ARG_DATA, ARG_HASH },
	  cmd_format, LAYOUT | OPT(ROOT_FILE) | OPT(JSON), WRITES_ROOT },
	{ "verify", "DATA HASH [ROOT]", 2, 0, { ARG_DATA, ARG_HASH, ARG_ROOT },
	  cmd_verify, CHECKING | OPT(JSON), READS_VOLUME | TAKES_IMAGE | JSON_ERRORS },
	{ "repair", "DATA HASH [ROOT]", 2, 0, { ARG_DATA, ARG_HASH, ARG_ROOT },
	  cmd_repair, CHECKING, READS_VOLUME | TAKES_IMAGE },
	{ "open", "DATA NAME HASH [ROOT]", 3, 1, { ARG_DATA, ARG_NAME, ARG_HASH, ARG_ROOT },
	  cmd_open, OPENING | OPT(UNSIGNED), READS_VOLUME | TAKES_IMAGE | MAKES_TABLE | OPENS },
	{ "close", "NAME", 1, 1, { ARG_NAME }, cmd_close, CLOSING, 0 },
	{ "status", "NAME", 0, 0, { ARG_NAME }, cmd_status, LAYOUT | OPT(JSON), 0 },
	{ "dump", "HASH", 1, 0, { ARG_HASH },
	  cmd_dump, READING | OPT(JSON) | OPT(VERITYTAB) | OPT(DATA_AS) | OPT(UNSIGNED) |
	  OPT(READAHEAD), 0 },
	{ "table", "DATA HASH [ROOT]", 2, 0, { ARG_DATA, ARG_HASH, ARG_ROOT },
	  cmd_table, MAPPING | OPT(DM_MOD_CREATE) | OPT(DATA_AS) | OPT(HASH_AS) | OPT(FEC_AS),
	  READS_VOLUME | MAKES_TABLE },
	/* veritysetup's older spellings */
	{ "create", "NAME DATA HASH [ROOT]", 3, 3, { ARG_NAME, ARG_DATA, ARG_HASH, ARG_ROOT },
	  cmd_open, OPENING & ~OPT(MANIFEST), READS_VOLUME | MAKES_TABLE | OPENS },
	{ "remove", "NAME", 1, 1, { ARG_NAME }, cmd_close, CLOSING, 0 },
	{}
};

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
	const struct options *opt;

	tool_init();
	status_no_memory = EXIT_MEMORY;
	argp_err_exit_status = EXIT_PARAMS;
	actions = table;
	for (size_t i = 0; i < countof(hooks); i++)
		if (argc - 2 >= hooks[i].fewest && !strcmp(argv[1], hooks[i].name))
			return finish(hooks[i].run(argc - 2, argv + 2));
	opt = read_command(argc, argv);
	opt->action->run(opt);
	if (opt->given[OPT_VERBOSE] && !opt->given[OPT_JSON])
		puts("Command successful.");
	return finish(0);
}
