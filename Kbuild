# SPDX-License-Identifier: GPL-2.0-only OR MIT

# Before Linux 6.10, $(src) does not lead here in an in-tree build with O=.
include $(dir $(lastword $(MAKEFILE_LIST)))sources.mk

# Inside a kernel tree, Kconfig decides.
obj-$(if $(KBUILD_EXTMOD),m,$(CONFIG_CRYPTO_BLAKE3)) += blake3.o

blake3-arch-$(CONFIG_X86_64) := $(blake3-x86_64)
blake3-arch-$(if $(CONFIG_ARM64),$(CONFIG_KERNEL_MODE_NEON)) := $(blake3-aarch64)

blake3-y := blake3_module.o blake3_parallel.o blake3_selftest.o blake3_shash.o \
	    blake3_slots.o $(addsuffix .o,$(basename $(blake3-core) $(blake3-arch-y)))

ccflags-y := -I$(src) $(if $(KBUILD_EXTMOD),-I$(src)/include)
ccflags-y += $(if $(blake3-arch-y),-DBLAKE3_ARCH)

# A stack of chaining values is 1792 bytes, and no call chain holds two.  That is
# over the default limit of 32-bit kernels, and close to it with KASAN's guards.
ifneq ($(CONFIG_64BIT)-$(CONFIG_KASAN_STACK),y-)
ccflags-y += -Wframe-larger-than=$(if $(CONFIG_KASAN_STACK),3072,2048)
endif
