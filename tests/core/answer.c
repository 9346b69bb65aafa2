// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * answer FILE: hash parts of FILE on request, for comparison with outside answers.
 *
 * A request is a line "MODE KEY_AT KEY_LEN OUT_AT OUT_LEN IN_AT PIECE... ;", with
 * MODE 0 for plain, 1 for keyed and 2 for key derivation.  The reply is a line
 * of ID=HEX for the reference and for each backend.
 */
#include <inttypes.h>
#include <stdio.h>

#include "lib/backend.h"
#include "harness.h"

static u8 out[64 * KIB];

static void print_output(const char *id, size_t len)
{
	printf("%s=", id);
	for (size_t i = 0; i < len; i++) {
		putchar_unlocked("0123456789abcdef"[out[i] >> 4]);
		putchar_unlocked("0123456789abcdef"[out[i] & 15]);
	}
	putchar(' ');
	memset(out, 0, len);
}

static struct ref_hash start_mode(struct blake3_ctx *ctx, int mode, const u8 *key, size_t len)
{
	if (mode == 0)
		blake3_init(ctx);
	else if (mode == 1)
		blake3_init_key(ctx, key);
	else
		blake3_init_derive_key(ctx, key, len);
	return mode == 0 ? ref_plain() : mode == 1 ? ref_keyed(key) : ref_derive_key(key, len);
}

int main(int argc, char *argv[])
{
	FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
	size_t key_at, key_len, out_len, in_at, pieces[32];
	struct blake3_ctx ctx;
	struct ref_hash ref;
	u64 out_at;
	int mode;

	expect(file && fread(noise, 1, NOISE_SIZE, file));
	while (scanf("%d %zu %zu %" SCNu64 " %zu %zu", &mode, &key_at, &key_len, &out_at,
		     &out_len, &in_at) == 6) {
		size_t npieces = 0, len = 0;

		while (npieces < ARRAY_SIZE(pieces) && scanf("%zu", &pieces[npieces]) == 1)
			npieces++;
		expect(getchar() == ';' && out_len <= sizeof(out));

		for_each_backend() {
			ref = start_mode(&ctx, mode, noise + key_at, key_len);
			len = 0;
			for (size_t i = 0; i < npieces; len += pieces[i++])
				blake3_update(&ctx, noise + in_at + len, pieces[i]);
			if (!out_at && out_len == BLAKE3_HASH_SIZE)
				blake3_final(&ctx, out);
			else
				blake3_xof(&ctx, out_at, out, out_len);
			print_output(blake3_active->id, out_len);
		}
		ref_output(&ref, noise + in_at, len, out_at, out, out_len);
		print_output("reference", out_len);
		putchar('\n');
	}
	return fclose(file);
}
