// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * systemd-veritysetup can use only the kernel's own target, so we do its work for BLAKE3
 * volumes.  The arguments of both calls are one of its two commands:
 *
 *   PROGRAM attach NAME DATA HASH ROOT [OPTIONS]
 *   PROGRAM detach NAME
 */
#include <blkid/blkid.h>

#include "boot.h"

enum { PROGRAM, VERB, NAME, DATA, HASH, ROOT_HASH, OPTIONS };

/* A line of veritytab. */
struct entry {
	struct words options;		/* as open spells them */
	const char *for_systemd;	/* NULL, or a word that only systemd understands */
	bool blake3, format_0;
};

/* Multiply out a size such as 4K.  Anything else is left for open to judge. */
static const char *in_bytes(const char *size)
{
	static const char units[] = "BKMGT";
	char *unit;
	u64 number = strtoull(size, &unit, 10);
	int shift = matches(size, "+([0-9])[BKMGT]") ? 10 * (strchr(units, *unit) - units) : -1;

	return shift < 0 || number > UINT64_MAX >> shift ? size :
							    xasprintf("%" PRIu64, number << shift);
}

static void read_superblock(struct entry *entry, const char *path, u64 offset)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	u8 raw[SUPERBLOCK_SIZE];
	struct params p;

	entry->blake3 = pread_full(fd, raw, sizeof(raw), offset) == sizeof(raw) &&
			!superblock_parse(&p, raw);
	entry->format_0 = entry->blake3 && !p.hash_type;
	close(fd);
}

static struct entry read_entry(char **argv)
{
	char *list = xasprintf("%s", argv[OPTIONS] ?: "");
	struct entry entry = {};
	bool superblock = true;
	u64 offset = 0;
	struct stat st;

	for (const char *word = strtok(list, ","); word; word = strtok(NULL, ",")) {
		const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";

		if (matches(word, "@(/*|base64:*)"))
			word = xasprintf("root-hash-signature=%s", value = word);
		if (matches(word, "hash-offset=*"))
			parse_u64(in_bytes(value), &offset);
		if (matches(word, "format=*"))
			entry.format_0 = !strcmp(value, "0");

		if (matches(word, "superblock=*"))
			superblock = !matches(value, "@([0nNfF]|[oO][fF])*");
		else if (matches(word, "hash=*"))
			entry.blake3 = !strcmp(value, "blake3");
		else if (matches(word, "@(@(data|hash)-block-size|@(hash|fec)-offset|readahead)=*"))
			words_add(&entry.options,
				  xasprintf("%.*s%s", (int)(value - word), word, in_bytes(value)));
		else if (matches(word, "fec-device=*"))
			words_add(&entry.options,
				  xasprintf("fec-device=%s",
					    blkid_evaluate_spec(value, NULL) ?: value));
		else if (matches(word, "root-hash-signature=@(/|base64:)*") &&
			 (stat(value, &st) || !S_ISSOCK(st.st_mode)))
			words_add(&entry.options, word);
		else if (matches(word, "@(format|data-blocks|salt|fec-roots)=*") ||
			 matches(word, "@(ignore|restart-on|panic-on)-corruption") ||
			 matches(word, "@(ignore-zero-blocks|check-at-most-once)"))
			words_add(&entry.options, word);
		else if (!matches(word, "@(-|none|?(no)auto|?(no)fail|_netdev|x-*|uuid=*)"))
			entry.for_systemd = word;
	}
	if (!matches(argv[ROOT_HASH], "+([[:xdigit:]])"))
		entry.for_systemd = xasprintf("the root hash '%s'", argv[ROOT_HASH]);
	if (superblock)
		read_superblock(&entry, argv[HASH], offset);
	else
		words_add(&entry.options, "no-superblock");
	return entry;
}

/* boot-is-ours COMMAND: succeed if it opens a BLAKE3 volume, or closes one on our target. */
int boot_is_ours(int argc, char **argv)
{
	struct mapping map = {};

	if (argc > ROOT_HASH && !strcmp(argv[VERB], "attach"))
		return !read_entry(argv).blake3;
	if (argc > NAME && !strcmp(argv[VERB], "detach"))
		mapping_read(&map, argv[NAME]);
	return !map.batching;
}

/* boot-attach COMMAND: open the volume, or else have systemd do it. */
int boot_attach(int argc, char **argv)
{
	struct entry entry = read_entry(argv);
	const char *problem;
	const struct options *opt;
	struct map_params how;
	struct mapping map;
	struct image *img;

	if (entry.for_systemd) {
		complain(0, "%s is for systemd, which uses the slower target " STOCK_TARGET,
			 entry.for_systemd);
		if (entry.format_0)
			die(EXIT_PARAMS, 0,
			    "that target is not safe for format 0 everywhere: use --format=1");
		execvp(argv[PROGRAM], argv);
		die(EXIT_PARAMS, errno, "cannot run %s", argv[PROGRAM]);
	}
	opt = read_open_command(&entry.options, argv[DATA], argv[NAME], argv[HASH],
				argv[ROOT_HASH]);
	img = open_image(opt, O_RDONLY);
	how = mapping_params(opt, img);
	mapping_read(&map, how.name);
	if (!map.info.exists) {
		volume_activate(&img->volume, &how);
		return 0;
	}
	problem = mapping_mismatch(&map, &img->volume, &how);
	if (problem)
		die(EXIT_BUSY, 0, "the mapping named %s %s: close it first", how.name, problem);
	printf("Volume %s already active.\n", how.name);
	return 0;
}
