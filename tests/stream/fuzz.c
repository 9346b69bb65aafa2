// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The decoder's libFuzzer target. */
#include <stdio.h>
#include <stdlib.h>

#define FUZZER
#include "trials.h"

/* Raw bytes never get past the root, but they can say anything in the header. */
static void decode_raw(const u8 *data, size_t size)
{
	model.kind = roll(3);
	model.len = 3000;
	model.start = roll(2) ? roll_position(64) : 0;
	model.count = BLAKE3_DECODE_ALL;
	encode_model();
	memcpy(model.encoding.bytes, data, min(size, model.encoding.len));
	decode_model(roll(100), 0);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	dice.bytes = data;
	dice.left = size;
	dice.state = size;
	trial();
	decode_raw(dice.bytes, dice.left);
	if (fault) {
		fprintf(stderr, "does not hold: %s\n", fault);
		abort();
	}
	return 0;
}
