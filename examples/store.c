// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A store that keeps each file under its hash, in the current folder.
 *
 *	store add FOLDER			print the hash of each file that it adds
 *	store serve HASH START COUNT		write a slice for that range
 *	store check HASH START COUNT <SLICE	write the range, if the slice proves it
 */
#include <crypto/blake3_tree.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GROUP	16384

static int read_file(void *file, void *buf, size_t len, uint64_t offset)
{
	return fseeko(file, offset, SEEK_SET) || fread(buf, 1, len, file) != len ? -EIO : 0;
}

static int write_file(void *file, const void *buf, size_t len, uint64_t offset)
{
	return fseeko(file, offset, SEEK_SET) || fwrite(buf, 1, len, file) != len ? -EIO : 0;
}

/* An object is a combined encoding.  It gets its name only once it is whole. */
static void add_file(int folder, const char *name)
{
	FILE *in = fdopen(openat(folder, name, O_RDONLY), "r"), *out = fopen("incoming", "w");
	struct blake3_storage object = { .write = write_file, .arg = out };
	struct blake3_stored_tree tree = { .storage = object, .group_size = GROUP };
	struct blake3_storage content = { .read = read_file, .arg = in };
	void *work = malloc(blake3_work_size(&tree));
	char hex[2 * BLAKE3_HASH_SIZE + 1];
	uint8_t hash[BLAKE3_HASH_SIZE];

	if (!in || !out || !work || fseeko(in, 0, SEEK_END))
		err(1, "%s", name);
	tree.len = ftello(in);
	if (blake3_encode(&tree, &content, work, hash))
		errx(1, "cannot encode %s", name);
	for (int i = 0; i < BLAKE3_HASH_SIZE; i++)
		sprintf(hex + 2 * i, "%02x", hash[i]);
	if (fclose(in) || fclose(out) || rename("incoming", hex))
		err(1, "%s", name);
	printf("%s  %s\n", hex, name);
	free(work);
}

static void add(const char *path)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY);
	struct dirent **names;
	int count = scandir(path, &names, NULL, alphasort);

	if (count < 0)
		err(1, "%s", path);
	for (int i = 0; i < count; i++)
		if (names[i]->d_type == DT_REG)
			add_file(folder, names[i]->d_name);
}

static void serve(const char *name, struct blake3_range range)
{
	struct blake3_stored_tree tree = { .group_size = GROUP };
	FILE *object = fopen(name, "r");
	struct blake3_slicer slicer;
	uint8_t buf[GROUP];
	bool in_content;

	if (!object || read_file(object, buf, BLAKE3_HEADER_SIZE, 0))
		errx(1, "cannot read %s", name);
	for (int i = BLAKE3_HEADER_SIZE; i--; )
		tree.len = tree.len << 8 | buf[i];
	if (blake3_slicer_init(&slicer, &tree, range, buf))
		errx(1, "%s is damaged", name);
	fwrite(buf, 1, BLAKE3_HEADER_SIZE, stdout);
	while (blake3_slicer_next(&slicer, &range, &in_content)) {
		if (read_file(object, buf, range.count, range.start))
			errx(1, "%s is damaged", name);
		fwrite(buf, 1, range.count, stdout);
	}
}

static void check(const uint8_t *hash, struct blake3_range range)
{
	static uint8_t in[65536], out[65536], group[GROUP];
	static struct blake3_decoder dec;
	struct blake3_decoder_io io = {};
	int ret;

	blake3_decoder_init(&dec, hash, BLAKE3_SLICE, range.start, range.count);
	blake3_decoder_set_groups(&dec, GROUP, group);
	do {
		if (!io.encoding.avail) {
			io.encoding.next = in;
			io.encoding.avail = fread(in, 1, sizeof(in), stdin);
		}
		io.out = out;
		io.room = sizeof(out);
		ret = blake3_decode(&dec, &io);
		fwrite(out, 1, io.out - out, stdout);
	} while (ret == BLAKE3_NEED_ROOM || (ret > 0 && !feof(stdin) && !ferror(stdin)));
	if (ret)
		errx(1, "the slice does not prove that range");
}

int main(int argc, char **argv)
{
	uint8_t hash[BLAKE3_HASH_SIZE];
	struct blake3_range range;

	if (argc == 3 && !strcmp(argv[1], "add")) {
		add(argv[2]);
		return fflush(stdout) || ferror(stdout);
	}
	if (argc != 5 || strspn(argv[2], "0123456789abcdef") != 2 * sizeof(hash) ||
	    argv[2][2 * sizeof(hash)])
		errx(1, "usage: store add FOLDER | store serve|check HASH START COUNT");
	for (size_t i = 0; i < sizeof(hash); i++)
		hash[i] = strtoul((char []){ argv[2][2 * i], argv[2][2 * i + 1], 0 }, NULL, 16);
	range = (struct blake3_range){ strtoull(argv[3], NULL, 10), strtoull(argv[4], NULL, 10) };
	if (!strcmp(argv[1], "serve"))
		serve(argv[2], range);
	else
		check(hash, range);
	return fflush(stdout) || ferror(stdout);
}
