# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# What needs a patched kernel.  The first run builds one, which takes minutes.

PATCHED ?= 6.12

.PHONY: demo-fsverity bench-verity

demo-fsverity: ## show fs-verity with BLAKE3 in a guest; PATCHED=6.12 or 7.3
	@BUILD='$(BUILD)' $(PYTHON) -m rig.patched.demo $(PATCHED)

bench-verity: ## time batched verity under User-Mode Linux; PATCHED=6.12 or 7.3
	@BUILD='$(BUILD)' $(PYTHON) -m rig.patched.bench $(PATCHED)
