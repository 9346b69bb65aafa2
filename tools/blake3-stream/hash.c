// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The hash command. */
#include <string.h>

#include "stream.h"

static int hash_stream(const struct input *in, u8 hash[BLAKE3_HASH_SIZE])
{
	static u8 buf[64 * KiB];
	struct blake3_ctx ctx;
	ssize_t len;

	blake3_init(&ctx);
	do {
		len = read_full(in->fd, buf, sizeof(buf));
		if (len < 0)
			return len;
		blake3_update(&ctx, buf, len);
		progress_add(len);
	} while (len == sizeof(buf));
	blake3_final(&ctx, hash);
	return 0;
}

static bool hash_one(const char *path, bool with_name)
{
	char hex[2 * BLAKE3_HASH_SIZE + 1];
	struct blake3_stored_tree tree = { .group_size = BLAKE3_CHUNK_SIZE };
	struct blake3_piece all;
	struct input in;
	int err = input_try(&in, path);

	if (!err) {
		progress_start("hashing", in.size);
		tree.len = in.size;
		if (has_usable_size(&in))
			all = encode_file(&in, &tree);
		else
			err = hash_stream(&in, all.hash);
		progress_stop();
		input_close(&in);
	}
	if (err) {
		complain(err, "cannot read %s", in.name);
		return false;
	}

	fputs(hex_encode(hex, all.hash, BLAKE3_HASH_SIZE), stdout);
	if (with_name) {
		fputs("  ", stdout);
		put_printable(path, stdout);
	}
	putchar('\n');
	return true;
}

int cmd_hash(const struct args *args)
{
	char **files = args->files;
	bool ok = true;

	if (!files[0])
		ok = hash_one(NULL, false);
	for (size_t i = 0; files[i]; i++)
		ok &= hash_one(files[i], files[1]);
	return finish(!ok);
}
