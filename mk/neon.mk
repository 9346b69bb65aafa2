# SPDX-License-Identifier: GPL-2.0-only OR MIT

.PHONY: bench-neon

bench-neon: | need-base ## model the arm64 code beside upstream's with llvm-mca
	@BUILD='$(BUILD)' $(PYTHON) -m bench.neon
