// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * boot-open-root CMDLINE [FOLDER]: map the volume that the kernel's command line describes as
 * /dev/mapper/root.  Given a FOLDER, also require that this volume is mounted there.
 *
 * Any disk can claim that name at any time, for instance with an LVM volume group "mapper"
 * that has a volume "root".  So every run ends by comparing the mapping with the command line.
 */
#include <blkid/blkid.h>
#include <glob.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sysexits.h>

#include "boot.h"

#define NODE	"/dev/mapper/root"
#define ADVICE	": unplug the disk or remove the setting that claims " NODE
/* The kernel treats - and _ in a parameter's name alike. */
#define OURS	"blake3[-_]verity."

enum { DATA, HASH, ROOT_HASH, OPTIONS, ROOT, NR_PARAMETERS };

static char *unquote(char *value)
{
	if (matches(value, "*\""))
		*strrchr(value, '"') = '\0';
	return value + (*value == '"');
}

/* Of two parameters with the same name, the last one counts. */
static void read_cmdline(char *line, char *value[NR_PARAMETERS])
{
	static const char *const patterns[NR_PARAMETERS] = {
		OURS "data=*", OURS "hash=*", OURS "roothash=*", OURS "options=*", "root=*",
	};
	bool for_init = false;

	for (char *word; (word = strsep(&line, " \t\n"));) {
		/* The words after -- are for init, but an initramfs obeys a root= there. */
		int i = for_init ? ROOT : DATA;

		word += *word == '"';
		for_init |= !strcmp(word, "--");
		while (i < NR_PARAMETERS && !matches(word, patterns[i]))
			i++;
		if (i < NR_PARAMETERS)
			value[i] = unquote(strchr(word, '=') + 1);
		else if (!for_init && matches(word, OURS "*"))
			die(EXIT_PARAMS, 0, "%s is none of data=, hash=, roothash= and options=",
			    word);
	}
	if (!*value[DATA])
		die(EXIT_PARAMS, 0, "add blake3-verity.data=DEVICE to the kernel command line");
	if (!*value[ROOT_HASH])
		die(EXIT_PARAMS, 0, "add blake3-verity.roothash=HEX to the kernel command line");
	/* The bare device has the same UUID and label, and would be mounted unchecked. */
	if (strcmp(value[ROOT], NODE))
		die(EXIT_PARAMS, 0, "root=%s would not be verified: use root=" NODE, value[ROOT]);
}

/*
 * Return the path of a device.  A mapping has the UUID and the label of its data, so once it
 * exists we do not search, but ask the device whose @number is in its table.
 */
static const char *find_device(const char *name, const struct mapping *map, const char *number)
{
	const char *path = NULL;
	char *tag, *wanted;

	if (!matches(name, "?(PART)@(UUID|LABEL)=*") || blkid_parse_tag_string(name, &tag, &wanted))
		path = access(name, F_OK) ? NULL : name;
	else if (!map->info.exists)
		path = blkid_get_devname(NULL, tag, wanted);
	else if (!strcmp(blkid_get_tag_value(NULL, tag, device_path(number)) ?: "", wanted))
		path = device_path(number);
	if (!path && map->info.exists)
		die(EXIT_PARAMS, 0, "the mapping named root does not use %s" ADVICE, name);
	if (!path)
		die(EX_TEMPFAIL, 0, "waiting for %s", name);
	return path;
}

static bool is_mounted(dev_t dev, const char *folder)
{
	struct statfs fs;
	struct stat st;
	char number[32];
	glob_t found;

	if (stat(folder, &st) || statfs(folder, &fs))
		return false;
	if ((u32)fs.f_type != BTRFS_SUPER_MAGIC)
		return st.st_dev == dev;
	/* Btrfs makes up its device numbers, but lists the disks of all that it has mounted. */
	return !glob("/sys/fs/btrfs/*/devices/*/dev", 0, NULL, &found) && found.gl_pathc == 1 &&
	       read_small_file(found.gl_pathv[0], number, sizeof(number)) > 0 &&
	       device_number(number) == dev;
}

int boot_open_root(int argc, char **argv)
{
	char *value[NR_PARAMETERS] = { "", "", "", "", "" };
	const char *data, *hash, *problem;
	struct words options = {};
	const struct options *opt;
	struct map_params how;
	struct mapping map;
	struct image *img;
	struct volume *v;
	struct stat st;

	read_cmdline(argv[0], value);
	mapping_read(&map, "root");
	if (!map.info.exists && !lstat(NODE, &st))
		die(EXIT_PARAMS, 0, NODE " exists, but is not the mapping named root" ADVICE);

	data = find_device(value[DATA], &map, map.word[TABLE_DATA]);
	hash = find_device(*value[HASH] ? value[HASH] : value[DATA], &map, map.word[TABLE_HASH]);
	for (char *word = strtok(value[OPTIONS], ","); word; word = strtok(NULL, ","))
		words_add(&options, word);
	opt = read_open_command(&options, data, "root", hash, value[ROOT_HASH]);
	img = named_image(opt);
	v = &img->volume;
	if (v->fec.path)
		v->fec.path = find_device(v->fec.path, &map, mapping_value(&map, FEC_DEVICE_KEY));
	image_open(img, O_RDONLY);
	trust_require(img, &opt->cred);
	how = mapping_params(opt, img);
	if (!map.info.exists) {
		volume_activate(v, &how);
		mapping_read(&map, "root");
	}

	problem = mapping_mismatch(&map, v, &how);
	if (problem)
		die(EXIT_PARAMS, 0, "the mapping named root %s" ADVICE, problem);
	if (lstat(NODE, &st) && dm_mknodes("root"))
		dm_task_update_nodes();
	if (stat(NODE, &st) || !S_ISBLK(st.st_mode) || st.st_rdev != map.dev)
		die(EXIT_PARAMS, 0, NODE " is not the mapping named root" ADVICE);
	if (argc > 1 && !is_mounted(map.dev, argv[1]))
		die(EXIT_PARAMS, 0, "the verified volume is not mounted on %s" ADVICE, argv[1]);
	return 0;
}
