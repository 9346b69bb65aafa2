// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * fuzz_manifest ROUNDS SEED <MANIFEST: mutate a manifest, and check that whatever
 * is accepted is within the limits that the rest relies on.  Prints how many were, and not.
 */
#include <assert.h>
#include <stdlib.h>

#include "image/image.h"

static char seed[MAX_MANIFEST], text[MAX_MANIFEST], filler[48 * KiB];

static size_t splice_in(size_t len, size_t at, size_t cut, const char *from, size_t add)
{
	cut = MIN(cut, len - at);
	if (len + add >= sizeof(text))
		return len;
	memmove(text + at + add, text + at + cut, len - at - cut);
	memcpy(text + at, from, add);
	return len - cut + add;
}

static size_t mutate(size_t len, size_t seed_len)
{
	static const char *const values[] = {
		"0", "-1", "1", "511", "512", "25", "4294967296", "9223372036854775296",
		"9223372036854775807", "18446744073709551616", "1e3", "null", "true", "[]", "{}",
		"\"\"", "\"=\"", "\"====\"", "\"A   \"", "\"\\u0000\"", "\"\\ud800\"", "[[[[[[[[[",
	};
	size_t at = random() % (len + 1), from = random() % seed_len;
	const char *value = values[random() % countof(values)];
	char byte = random(), *colon = memchr(text + at, ':', len - at);

	text[len] = '\0';
	switch (random() % 6) {
	case 0:
		return splice_in(len, at, 1, &byte, 1);
	case 1:
		return splice_in(len, at, random() % 40, seed + from, random() % (seed_len - from));
	case 2:
		return splice_in(len, at, 0, filler,
				 random() % (random() % 50 ? 600 : sizeof(filler)));
	case 3:
		return splice_in(len, at, random() % 9, "", 0);
	default:
		return colon ? splice_in(len, colon + 1 - text, strcspn(colon + 1, ",\n"), value,
					 strlen(value)) : len;
	}
}

static void check(const struct image *img)
{
	const struct volume *v = &img->volume;

	assert(v->params.data_blocks && !params_check(&v->params));
	assert(!v->fec_roots || (v->fec_roots >= MIN_ROOTS && v->fec_roots <= MAX_ROOTS));
	assert(img->signature.size <= MAX_SIGNATURE);
}

int main(int argc, char **argv)
{
	size_t seed_len = fread(seed, 1, sizeof(seed) - 1, stdin);
	long rounds, accepted = 0;
	struct json_object *top;
	static struct image v;

	assert(argc == 3 && !manifest_parse(&v, seed, seed_len, &top));
	rounds = atol(argv[1]);
	srandom(atoi(argv[2]));
	memset(filler, 'A', sizeof(filler));
	for (long i = 0; i < rounds; i++) {
		size_t len = seed_len;
		char *exact;

		memcpy(text, seed, len);
		do {
			len = mutate(len, seed_len);
		} while (random() % 2);
		/* In an allocation of its own size, AddressSanitizer sees any overrun. */
		exact = memcpy(calloc(len + 1, 1), text, len);
		if (!manifest_parse(&v, exact, len, &top)) {
			check(&v);
			accepted++;
		}
		free(exact);
	}
	printf("%ld %ld\n", accepted, rounds - accepted);
	return 0;
}
