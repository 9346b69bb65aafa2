# SPDX-License-Identifier: GPL-2.0-only OR MIT

# Before Linux 6.10, $(src) does not lead here in an in-tree build with O=.
blake3-top := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
include $(blake3-top)/sources.mk

# Inside a kernel tree, Kconfig says which parts to build.  Outside, blake3.ko has all.
blake3-option	= $(if $(KBUILD_EXTMOD),m,$(CONFIG_$(1)))
blake3-objects	= $(if $(call blake3-option,$(1)),$(addsuffix .o,$(basename $(2))))

obj-$(call blake3-option,CRYPTO_LIB_BLAKE3) += blake3.o
blake3-y := $(call blake3-objects,CRYPTO_LIB_BLAKE3,$(blake3-load) $(blake3-core) $(blake3-arch))
blake3-y += $(call blake3-objects,CRYPTO_LIB_BLAKE3,$(blake3-pages))
blake3-y += $(call blake3-objects,CRYPTO_LIB_BLAKE3_STREAM,$(blake3-stream))
blake3-y += $(call blake3-objects,CRYPTO_LIB_BLAKE3_PARALLEL,$(blake3-parallel))

# The verity target is left out of a kernel that lacks dm-bufio.
obj-$(if $(CONFIG_DM_BUFIO),$(call blake3-option,DM_VERITY_BLAKE3)) += dm-verity-blake3.o
dm-verity-blake3-y := $(blake3-dm:.c=.o)
CFLAGS_dm/target.o := $(shell grep -qs dm_bufio_client_reset $(srctree)/include/linux/dm-bufio.h && \
			echo -DVERITY_HAS_BUFIO_RESET)

ccflags-y := -I$(blake3-top) -I$(blake3-top)/compat/kernel
ccflags-y += $(if $(KBUILD_EXTMOD),-I$(blake3-top)/include)
ccflags-y += $(if $(blake3-arch),-DBLAKE3_ARCH -I$(blake3-top)/$(blake3-arch-dir))

# User-Mode Linux turns the builtins off, which makes a call of each copy of 32 bytes.
ccflags-$(CONFIG_UML) += -fbuiltin

# Inside a kernel tree there is no changelog, and the kernel's own version serves.
CFLAGS_module/main.o += $(foreach f,$(wildcard $(blake3-top)/debian/changelog), \
			-DBLAKE3_KMOD_VERSION='"$(shell sed -E 's/^[^ ]* .([0-9.]*).*/\1/;q' $(f))"')

# The shash goes with the library, unless only the library is built in.
ifeq ($(call blake3-option,CRYPTO_BLAKE3),$(call blake3-option,CRYPTO_LIB_BLAKE3))
blake3-y += $(call blake3-objects,CRYPTO_BLAKE3,$(blake3-shash))
else ifeq ($(call blake3-option,CRYPTO_BLAKE3),m)
obj-m += blake3_shash.o
blake3_shash-y := $(call blake3-objects,CRYPTO_BLAKE3,$(blake3-shash))
ccflags-y += -DBLAKE3_SHASH_APART
else
ccflags-y += -DBLAKE3_NO_SHASH
endif
