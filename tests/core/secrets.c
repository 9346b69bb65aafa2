// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * secrets [leak]: make every kind of call on a key and a message from standard
 * input, which Valgrind is told are undefined.  It then reports any branch or
 * address that depends on them.  "leak" adds such a branch, as a control.
 */
#include <crypto/blake3.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

static uint8_t secret[70 * 1024], out[3 * 1024], buffer[4096];
static struct blake3_buffered hash;
static struct blake3_ctx ctx;

static void use_secrets(size_t len)
{
	struct blake3_subtree subtree;
	const uint8_t *in[19];

	blake3(secret, len, out);
	blake3_keyed(secret, secret, len % 3000, out);
	blake3_init_derive_key(&ctx, secret, len % 3000);
	blake3_hash_subtree(&ctx, 0, secret, 2048, &subtree);
	blake3_append_subtree(&ctx, &subtree);
	blake3_buffered_init(&hash, &ctx, buffer, sizeof(buffer));
	blake3_buffered_update(&hash, secret, len % 5000);
	blake3_buffered_final(&hash, out);

	blake3_init_key(&ctx, secret);
	for (size_t i = 0; i < 19; i++)
		in[i] = secret + i;
	blake3_finup_unequal(&ctx, in, (size_t []){ len % 9000, len / 7, 65 }, 3, (void *)out);
	blake3_update(&ctx, secret, 32);
	blake3_finup_many(&ctx, in, len % 4097, 1 + len % 19, (void *)out);
	blake3_finup_headed(&ctx, secret, 40, in, len % 1025, 3, (void *)out);
	blake3_updatev(&ctx, (struct iovec []){ { secret, len / 3 }, { secret, len / 5 } }, 2);
	blake3_update(&ctx, secret, len);
	blake3_xof(&ctx, len, out, len % sizeof(out));
	blake3_final(&ctx, out);
}

int main(int argc, char *argv[])
{
	static const size_t lens[] = { 0, 1, 64, 1000, 2048, 3000, 4096, 7777, 17000, 70000 };

	if (read(STDIN_FILENO, secret, sizeof(secret)) != sizeof(secret))
		return 2;
	(void)VALGRIND_MAKE_MEM_UNDEFINED(secret, sizeof(secret));

	for (size_t i = 0; i < sizeof(lens) / sizeof(*lens); i++)
		use_secrets(lens[i]);
	for (int i = 0; argc > 1 && i < out[0]; i++)
		fflush(stdout);
	return puts(blake3_backend()) < 0;
}
