// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A user of the released API, as a program or as a module.  It puts each public
 * struct to work, with a guard after it to show that the struct has not grown.
 */
#include <crypto/blake3_stream.h>

#ifdef __KERNEL__
#include <linux/module.h>
#else
#include <stdio.h>
#define pr_info printf
#endif

#define GUARDED(type, name)	static struct { type it; u64 guard; } name = { .guard = 1 }

GUARDED(struct blake3_ctx, ctx);
GUARDED(struct blake3_buffered, buffered);
GUARDED(struct blake3_subtree, subtree);
GUARDED(struct blake3_sho, sho);
GUARDED(struct blake3_decoder, decoder);
GUARDED(struct blake3_decoder_io, io);

static u8 zeros[64 * BLAKE3_CHUNK_SIZE], buffer[BLAKE3_BUFFER_SIZE], out[2][BLAKE3_HASH_SIZE];

static void show(const char *name, const u8 *digest)
{
	char hex[2 * BLAKE3_HASH_SIZE + 1];

	for (int i = 0; i < BLAKE3_HASH_SIZE; i++)
		sprintf(hex + 2 * i, "%02x", digest[i]);
	pr_info("result %s %s\n", name, hex);
}

static int call_all(void)
{
	static const u8 encoding[] = { 3, 0, 0, 0, 0, 0, 0, 0, 'a', 'b', 'c' };
	const u8 *const blocks[] = { zeros, zeros };

	blake3_init_key(&ctx.it, zeros);
	blake3_update(&ctx.it, zeros, 32);
	blake3_finup_many(&ctx.it, blocks, 4096, 2, out);
	show("batch", out[1]);
	blake3_xof(&ctx.it, 100, out, sizeof(out[0]));
	show("xof", out[0]);

	blake3_init_derive_key(&ctx.it, "abc", 3);
	if (blake3_hash_subtree(&ctx.it, 0, zeros, sizeof(zeros), &subtree.it) ||
	    blake3_append_subtree(&ctx.it, &subtree.it))
		return 1;
	blake3_buffered_init(&buffered.it, &ctx.it, buffer, sizeof(buffer));
	blake3_buffered_update(&buffered.it, zeros, 5000);
	blake3_buffered_final(&buffered.it, out[0]);
	show("derived", out[0]);

	blake3_sho_init(&sho.it, "abc", 3);
	blake3_sho_absorb(&sho.it, zeros, 5000);
	blake3_sho_squeeze(&sho.it, out, sizeof(out[0]));
	show("sho", out[0]);

	blake3("abc", 3, out[0]);
	blake3_decoder_init(&decoder.it, out[0], BLAKE3_COMBINED, 0, BLAKE3_DECODE_ALL);
	io.it.encoding = (struct blake3_source){ encoding, sizeof(encoding), 0 };
	io.it.out = buffer;
	io.it.room = sizeof(buffer);
	if (blake3_decode(&decoder.it, &io.it))
		return 1;
	blake3(buffer, io.it.out - buffer, out[0]);
	show("decoded", out[0]);

	return !(ctx.guard == 1 && buffered.guard == 1 && subtree.guard == 1 && sho.guard == 1 &&
		 decoder.guard == 1 && io.guard == 1);
}

#ifdef __KERNEL__
static int __init caller_init(void)
{
	return call_all() ? -EINVAL : 0;
}
module_init(caller_init);

MODULE_DESCRIPTION("A caller of the released BLAKE3 API");
MODULE_LICENSE("Dual MIT/GPL");
#else
int main(void)
{
	return call_all();
}
#endif
