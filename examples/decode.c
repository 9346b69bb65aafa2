// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * decode HASH: copy the verified content of a combined encoding from standard
 * input to standard output.
 */
#include <crypto/blake3_stream.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	static uint8_t hash[BLAKE3_HASH_SIZE], in[65536], out[65536];
	static struct blake3_decoder dec;
	struct blake3_decoder_io io = {};
	int ret;

	if (argc != 2 || strlen(argv[1]) != 2 * sizeof(hash))
		errx(1, "usage: decode HASH <ENCODING");
	for (size_t i = 0; i < sizeof(hash); i++)
		if (sscanf(argv[1] + 2 * i, "%2hhx", &hash[i]) != 1)
			errx(1, "the hash must be in hex");

	blake3_decoder_init(&dec, hash, BLAKE3_COMBINED, 0, BLAKE3_DECODE_ALL);
	do {
		io.out = out;
		io.room = sizeof(out);
		ret = blake3_decode(&dec, &io);
		/* These bytes are good, whatever it returned. */
		fwrite(out, 1, io.out - out, stdout);

		if (ret == BLAKE3_NEED_ENCODING) {
			io.encoding.next = in;
			io.encoding.avail = fread(in, 1, sizeof(in), stdin);
			if (!io.encoding.avail)
				errx(1, "the encoding ends early");
		}
	} while (ret > 0);

	if (ret)
		errx(1, "the encoding does not match the hash");
	return fflush(stdout) || ferror(stdout);
}
