# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The sources that the module and libkblake3 share, by compiler target.

blake3-core	:= blake3_backend.c blake3_buffered.c blake3_chunk.c blake3_ctx.c \
		   blake3_decoder.c blake3_finup.c blake3_generic.c blake3_nodes.c \
		   blake3_sho.c blake3_tree.c
blake3-x86_64	:= blake3_glue_x86.c asm/blake3_columns.S asm/blake3_rows.S
blake3-aarch64	:= arm64/blake3_glue.c arm64/blake3_neon.S
