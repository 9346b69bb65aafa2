# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The only list of source files.  Kbuild, libkblake3, DKMS, add-to-kernel and the
# tests all read it.

# The kernel and libkblake3 share these.
blake3-core	:= blake3_generic.c $(addprefix lib/,absorb.c backend.c buffered.c chunk.c \
		   ctx.c dispatch.c short.c tree.c)
blake3-stream	:= $(addprefix lib/stream/,decoder.c nodes.c sho.c)
blake3-parallel	:= lib/parallel.c

# Only the kernel has these.
blake3-load	:= module/main.c module/selftest.c
blake3-pages	:= module/pages.c
blake3-shash	:= module/shash.c module/slots.c
blake3-dm	:= $(addprefix dm/,batch.c check.c fec.c keyring.c policy.c read.c report.c \
		   table.c target.c tree.c workers.c)

# Only libkblake3 has these.
blake3-user	:= lib/hasher.c lib/init.c lib/unequal.c \
		   $(addprefix lib/stream/,diff.c encoder.c piece.c prover.c slicer.c updater.c)

# An architecture is one line: the first word of its compiler's target, its kernel
# option, and its sources.  The last of them lies beside its blake3_routines.h.
# In userspace, the includer sets blake3-target to that first word.
blake3-for	= $(if $(filter y $(1),$(2) $(3)),$(4))
define blake3-arch-for
$(call blake3-for,$(1),x86_64,$(CONFIG_X86_64),blake3_glue_x86.c asm/blake3_columns.S asm/blake3_rows.S)
$(call blake3-for,$(1),aarch64,$(CONFIG_ARM64),arm64/blake3_glue.c arm64/blake3_neon.S)
$(call blake3-for,$(1),arm armv6l armv7l armv7hl armv6 armv7,$(and $(CONFIG_MMU),$(CONFIG_ARM)),arm/blake3_glue.c arm/blake3_scalar.S arm/blake3_neon.S)
$(call blake3-for,$(1),riscv64,$(and $(CONFIG_64BIT),$(CONFIG_RISCV_ISA_V)),riscv/blake3_glue.c riscv/blake3_rvv.S)
endef

blake3-arch	:= $(strip $(call blake3-arch-for,$(blake3-target)))
blake3-arch-dir	:= $(dir $(lastword $(blake3-arch)))

# Everything that a kernel build reads, on any architecture.  Use it from the top
# of the project, where it finds the included files beside the sources.
blake3-kernel	= $(blake3-core) $(blake3-stream) $(blake3-load) $(blake3-parallel) \
		  $(blake3-pages) $(blake3-shash) $(blake3-dm) $(strip $(call blake3-arch-for,%))
blake3-headers	= $(addprefix include/crypto/,blake3.h blake3_stream.h)
blake3-files	= $(sort Kbuild Kconfig sources.mk $(blake3-kernel) $(patsubst ./%,%,$(wildcard \
		  $(addsuffix *.[hS],$(sort $(dir $(blake3-kernel)) compat/kernel/)))))
