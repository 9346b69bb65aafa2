# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The kernel's build system reads Kbuild instead of this file.  Each file in
# mk/ adds the targets for one job.

VERSION	:= 0.1.0
KDIR	?= /lib/modules/$(shell uname -r)/build
BUILD	?= build

stop-if	= $(if $(1),$(error $(1)))

.DELETE_ON_ERROR:
.PHONY: all module tools clean help

all: tools module

module: ## build blake3.ko for the kernel at KDIR
	$(call stop-if,$(shell packaging/dkms/check-kernel '$(KDIR)'))
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

tools: ## build libkblake3 and the programs under build/

clean: ## remove what was built; downloads and kernels stay in the cache
	rm -rf '$(BUILD)' Module.symvers modules.order
	find . -name .git -prune -o \( -name '*.o' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' -o -name '.*.o.d' \) -exec rm -f {} +

help: ## list these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 16

include mk/lib.mk $(filter-out mk/lib.mk,$(sort $(wildcard mk/*.mk)))
