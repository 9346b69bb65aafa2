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
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUP	16384
#define BATCH	64

/* Files in a real store would be read, since one that shrinks while mapped is fatal. */
static const uint8_t *map(int folder, const char *name, size_t *len)
{
	int fd = openat(folder, name, O_RDONLY);
	struct stat st;
	void *data;

	if (fd < 0 || fstat(fd, &st))
		err(1, "%s", name);
	*len = st.st_size;
	data = mmap(NULL, *len ?: 1, PROT_READ, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED || close(fd))
		err(1, "%s", name);
	return data;
}

static int read_memory(void *data, void *buf, size_t len, uint64_t offset)
{
	memcpy(buf, (uint8_t *)data + offset, len);
	return 0;
}

static int write_file(void *file, const void *buf, size_t len, uint64_t offset)
{
	return fseeko(file, offset, SEEK_SET) || fwrite(buf, 1, len, file) != len ? -EIO : 0;
}

/* An object is a combined encoding.  It gets its name only once it is whole. */
static void keep(const char *name, const uint8_t *wanted, const uint8_t *data, size_t len)
{
	struct blake3_stored_tree tree = { .len = len, .group_size = GROUP };
	struct blake3_storage content = { .read = read_memory, .arg = (void *)data };
	void *work = malloc(blake3_work_size(&tree));
	FILE *file = fopen("incoming", "w");
	uint8_t hash[BLAKE3_HASH_SIZE];

	tree.storage = (struct blake3_storage){ .write = write_file, .arg = file };
	if (!work || !file || blake3_encode(&tree, &content, work, hash) || fclose(file))
		err(1, "%s", name);
	if (memcmp(hash, wanted, sizeof(hash)))
		errx(1, "the file for %s changed while it was added", name);
	if (rename("incoming", name))
		err(1, "%s", name);
	free(work);
}

static int is_file(const struct dirent *entry)
{
	return entry->d_type == DT_REG;
}

/* Hashing a batch first is cheap, and spares the encoding of all that is there already. */
static void add(const char *path)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY), count, n;
	uint8_t hashes[BATCH][BLAKE3_HASH_SIZE];
	const uint8_t *data[BATCH];
	struct dirent **names;
	size_t len[BATCH];

	count = scandir(path, &names, is_file, alphasort);
	if (count < 0)
		err(1, "%s", path);
	for (; count; count -= n, names += n) {
		for (n = 0; n < count && n < BATCH; n++)
			data[n] = map(folder, names[n]->d_name, &len[n]);
		blake3_finup_unequal(NULL, data, len, n, hashes);

		for (int i = 0; i < n; i++) {
			char hex[2 * BLAKE3_HASH_SIZE + 1];

			for (int j = 0; j < BLAKE3_HASH_SIZE; j++)
				sprintf(hex + 2 * j, "%02x", hashes[i][j]);
			if (access(hex, F_OK))
				keep(hex, hashes[i], data[i], len[i]);
			printf("%s  %s\n", hex, names[i]->d_name);
			munmap((void *)data[i], len[i] ?: 1);
		}
	}
}

static void serve(const char *name, struct blake3_range range)
{
	struct blake3_stored_tree tree = { .group_size = GROUP };
	uint8_t header[BLAKE3_HEADER_SIZE];
	struct blake3_slicer slicer;
	bool in_content;
	size_t size;
	const uint8_t *object = map(AT_FDCWD, name, &size);

	for (int i = sizeof(header); size >= sizeof(header) && i--; )
		tree.len = tree.len << 8 | object[i];
	if (blake3_stored_size(&tree) != size || blake3_slicer_init(&slicer, &tree, range, header))
		errx(1, "%s is damaged", name);
	fwrite(header, 1, sizeof(header), stdout);
	while (blake3_slicer_next(&slicer, &range, &in_content))
		fwrite(object + range.start, 1, range.count, stdout);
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
