# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The benchmarks.

BENCH_ROUNDS	?= 5
BENCH		:= BUILD='$(BUILD)' $(PYTHON) -m bench

.PHONY: bench bench-lib bench-tools bench-stream bench-cores bench-neon bench-uml bench-verity \
	bench-patched bench-module

# One after another, even under -j, or they would time each other.
bench: ## time the library and the tools beside their peers
	@$(MAKE) --no-print-directory bench-lib
	@$(MAKE) --no-print-directory bench-tools
	@$(MAKE) --no-print-directory bench-stream

bench-lib: | need-base ## time the library alone; writes a table, a CSV file and a chart
	@$(MAKE) --no-print-directory -s lib
	@$(BENCH).speed --rounds $(BENCH_ROUNDS) $(BENCH_FLAGS)

bench-uml: | need-base ## time the shash inside User-Mode Linux
	@$(MAKE) --no-print-directory -s lib
	@$(BENCH).speed --uml $(BENCH_FLAGS)

bench-tools: | need-tools ## time blake3sum and blake3-verity beside their peers
	@$(MAKE) --no-print-directory -s tools
	@$(BENCH).tools --rounds $(BENCH_ROUNDS) $(BENCH_FLAGS)

bench-stream: | need-tools need-stream ## time blake3-stream beside bao
	@$(MAKE) --no-print-directory -s tools
	@$(BENCH).tools --stream --rounds 3 $(BENCH_FLAGS)

bench-cores: | need-base ## model Arm and RISC-V cores beside SHA-256 with llvm-mca
	@$(BENCH).cores $(BENCH_FLAGS)

bench-neon: | need-base ## model the arm64 code beside upstream's with llvm-mca
	@$(BENCH).cores --upstream $(BENCH_FLAGS)

bench-verity: | need-base ## race verity and integrity devices with SHA-256; BACKEND= chooses the backend
	@$(BENCH).verity $(BENCH_FLAGS)

# Only the 7.3 kernel has a fast SHA-256 under User-Mode Linux, so it is the default here.
bench-patched: ## race dm-verity, fs-verity and dm-integrity with our patches
	@$(BENCH).patched $(if $(filter file,$(origin PATCHED)),7.3,$(PATCHED))

bench-module: ## build bench/kernel/blake3_bench.ko, to time the kernel at KDIR
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)/bench/kernel' modules
