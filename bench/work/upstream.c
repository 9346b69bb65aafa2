// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The BLAKE3 team's library.  For a salt of one block, starting afresh beats copying a prefix. */
#include <blake3.h>

#include "work.h"

#define upstream_final(ctx, out)	blake3_hasher_finalize(ctx, out, w->output)

DEFINE_IMPLEMENTATION(upstream, blake3_hasher, blake3_hasher_init, blake3_hasher_update,
		      upstream_final)
