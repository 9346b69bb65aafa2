# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The kernel's build system reads Kbuild instead of this file.  The files in mk/
# add the targets that build, install, test and time the project.

# The first line of debian/changelog is the only place that states the version.
VERSION	:= $(shell sed -E 's/^[^ ]* .([0-9.]*).*/\1/;q' debian/changelog)
KDIR	?= /lib/modules/$(shell uname -r)/build
BUILD	?= build
PYTHON	?= python3
# The kernel for the targets that need our patches.  The first run builds it.
PATCHED	?= 6.12

# The rig sets the machine up.  A rule gets the packages of rig/packages/JOB.txt
# from the order-only prerequisite need-JOB, and the Python environment from $(VENV).
RIG	:= BUILD='$(BUILD)' $(PYTHON) -m rig
VENV	= $$($(RIG) venv)

# Where the kernel-doc script and its Sphinx extension come from.
LINUX_SOURCE ?= $$($(RIG) linux-source 6.12)

stop-if	= $(if $(1),$(error $(1)))

.DELETE_ON_ERROR:
.PHONY: all module tools demo demo-fsverity series docs clean help

all: tools module

module: ## build blake3.ko and dm-verity-blake3.ko for the kernel at KDIR
	$(call stop-if,$(shell packaging/dkms/check-kernel '$(KDIR)'))
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

tools: ## build libkblake3 and the programs under build/

# The shell takes DIR from the environment, so that any name is safe.
demo: export DEMO_DIR = $(value DIR)
demo: ## hash and verify files in a throwaway guest; DIR= uses your own
	@BUILD='$(BUILD)' $(PYTHON) -m rig.demo "$$DEMO_DIR"

demo-fsverity: ## show fs-verity with BLAKE3 in a guest; PATCHED=6.12 or 7.3
	@BUILD='$(BUILD)' $(PYTHON) -m rig.patched.demo $(PATCHED)

series: | need-series ## write the patches for mainline to build/series; KDIR= is Linux 7.3's source
	@BUILD='$(BUILD)' $(PYTHON) -m rig.mainline '$(KDIR)'

docs: | need-docs ## build the manual as build/docs/index.html
	@linux=$(LINUX_SOURCE) && LINUX_SOURCE=$$linux VERSION=$(VERSION) PYTHONDONTWRITEBYTECODE=1 \
		sphinx-build -q -E -W --keep-going -d '$(BUILD)/doctrees' Documentation '$(BUILD)/docs'
	@echo 'The manual is $(BUILD)/docs/index.html'

clean: ## remove what was built; downloads and kernels stay in the cache
	rm -rf '$(BUILD)' Module.symvers modules.order
	find . -name .git -prune -o \( -name '*.o' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' -o -name '.*.o.d' \) -exec rm -f {} +

help: ## list these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 16

need-%:
	@$(RIG) require $*

# Scripts read the lists in sources.mk through this rule.
print-%:
	@echo $($*)

include mk/build.mk mk/install.mk mk/test.mk mk/bench.mk
