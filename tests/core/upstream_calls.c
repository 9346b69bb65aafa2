// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Seeded calls to the BLAKE3 team's API, with all results on standard output.  It is built
 * once with their library and once with ours.
 */
#include <blake3.h>
#include <stdio.h>
#include <stdlib.h>

static uint8_t in[3 << 20], out[5000];

static size_t some(size_t most)
{
	return random() % (1 + (most >> random() % 16));
}

static void start(blake3_hasher *hasher)
{
	const uint8_t *key = in + random() % 999;

	switch (random() % 4) {
	case 0:
		return blake3_hasher_init(hasher);
	case 1:
		return blake3_hasher_init_keyed(hasher, key);
	case 2:
		return blake3_hasher_init_derive_key(hasher, (const char *)key);
	default:
		return blake3_hasher_init_derive_key_raw(hasher, key, some(3 * BLAKE3_CHUNK_LEN));
	}
}

int main(void)
{
	blake3_hasher hasher, copy;

	for (size_t i = 0; i < sizeof(in); i++)
		in[i] = random();
	start(&hasher);
	for (int i = 0; i < 3000; i++) {
		size_t len = some(sizeof(out)), long_len = some(sizeof(in));
		uint64_t offset = some(1 << 30);

		switch (random() % 12) {
		case 0:
			start(&hasher);
			break;
		case 1:
			blake3_hasher_reset(&hasher);
			break;
		case 2:
			copy = hasher;
			blake3_hasher_finalize_seek(&copy, offset << random() % 33, out, len);
			fwrite(out, 1, len, stdout);
			break;
		case 3:
#ifdef BLAKE3_USE_TBB
			blake3_hasher_update_tbb(&hasher, in, long_len);
#else
			blake3_hasher_update(&hasher, in, long_len);
#endif
			break;
		default:
			blake3_hasher_update(&hasher, len ? in + i : NULL, len);
		}
		blake3_hasher_finalize(&hasher, out, BLAKE3_OUT_LEN);
		fwrite(out, 1, BLAKE3_OUT_LEN, stdout);
	}
	return blake3_version()[0] != BLAKE3_VERSION_STRING[0];
}
