# SPDX-License-Identifier: GPL-2.0-only OR MIT

BENCH_ROUNDS	?= 5

.PHONY: bench bench-lib bench-uml bench-module

# One after another, even under -j, or they would time each other.
bench: ## time the library and the tools beside their peers
	@$(MAKE) --no-print-directory bench-lib
	@$(MAKE) --no-print-directory bench-tools
	@$(MAKE) --no-print-directory bench-stream

bench-lib: | need-base ## time the library alone; writes a table, a CSV file and a chart
	@$(MAKE) --no-print-directory -s lib
	@BUILD='$(BUILD)' $(PYTHON) -m bench.speed --rounds $(BENCH_ROUNDS)

bench-uml: | need-base ## time the shash inside User-Mode Linux
	@$(MAKE) --no-print-directory -s lib
	@BUILD='$(BUILD)' $(PYTHON) -m bench.uml

bench-module: ## build bench/kernel/blake3_bench.ko, to time the kernel at KDIR
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)/bench/kernel' modules
