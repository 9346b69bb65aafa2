# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The tests and the checkers, and the C programs that the tests ask for.

PYTEST_FLAGS	?=
# One more than there are CPUs, because tests wait for downloads and for each other's builds.
TEST_JOBS	?= $$(($$(nproc) + 1))
CHECK_TESTS	:= tests/core/test_layout.py tests/core/test_core_library.py \
		   tests/core/test_core_answers.py tests/core/test_core_checks.py \
		   tests/released/test_released_files.py tests/tools/test_tools_manners.py \
		   -k 'not (asan or tsan or aarch64 or powerpc or arm or thumb or riscv64)'

# The first argument names the lists of packages to install, if not all.  The second chooses tests.
define run-tests
	@$(RIG) require $(1)
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" tools
	@venv=$(VENV) && BUILD='$(BUILD)' "$$venv/bin/pytest" -n $(TEST_JOBS) $(2) $(PYTEST_FLAGS)
endef

.PHONY: check test test-all

check: ## run the quick tests, which need no kernel
	$(call run-tests,check tools,-m 'not slow' $(CHECK_TESTS))

test: ## run the tests on this machine and in guests
	$(call run-tests,,-m 'not slow')

test-all: ## run the slow tests too: every kernel, architecture and soak
	$(call run-tests)

.PHONY: lint
lint: ## run the style and type checkers; CHECKERS= names some, FILES= narrows them
	@$(RIG) require
	@venv=$(VENV) && BUILD='$(BUILD)' "$$venv/bin/python" -m rig.lint $(CHECKERS) --files $(FILES)

# The C programs of tests/core.  tests/core/builds.py asks for them, with a BUILD,
# a CC and CFLAGS for each sanitizer and architecture.

CORE_TEST_DIR	:= $(BUILD)/obj/core-tests
CORE_TEST_CC	 = $(CC) $(LIB_CPPFLAGS) -I$(CORE_TEST_DIR) $(LIB_CFLAGS) -D_GNU_SOURCE= \
		   $(WARNINGS) $(CFLAGS) -MMD -MP
CORE_TEST_LINK	 = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ \
		   -Wl,--wrap=blake3_run_job,--wrap=blake3_run_expand \
		   $$(sed 's/ROUTINE(\(.*\))/-Wl,--wrap=\1/' $(CORE_TEST_DIR)/routines.h)
CORE_ASM_OBJS	:= $(filter %.S.o,$(LIB_OBJS))

# The core's C once more, with its FPU sections under watch.
CORE_WATCHED	:= $(patsubst %,$(CORE_TEST_DIR)/%.o,$(filter %.c,$(LIB_SRCS)) \
		   $(addprefix tests/core/,harness.c reference.c watch.c \
		   $(if $(CORE_ASM_OBJS),sentinels.S))) $(CORE_ASM_OBJS)
CORE_CHECKS	:= $(patsubst %,$(CORE_TEST_DIR)/%.o,tests/core/main.c \
		   $(wildcard tests/core/check_*.c))

$(CORE_TEST_DIR)/%.o: %
	@mkdir -p $(@D)
	$(CORE_TEST_CC) -include tests/core/watch.h -c -o $@ $<

# It is not under test, and takes most of the time.
$(CORE_TEST_DIR)/tests/core/reference.c.o: override CFLAGS += -O3 -fno-sanitize=all

$(CORE_TEST_DIR)/routines.h: $(CORE_ASM_OBJS)
	@mkdir -p $(@D)
	$(if $^,nm -g --defined-only $^,:) | sed -n 's/.* T \(.*\)/ROUTINE(\1)/p' >$@
$(CORE_TEST_DIR)/tests/core/watch.c.o: $(CORE_TEST_DIR)/routines.h

$(BUILD)/checks: $(CORE_CHECKS)
$(BUILD)/checks: override LDFLAGS += -Wl,--wrap=blake3_generic_compress,--wrap=blake3_generic_expand
$(BUILD)/answer: $(CORE_TEST_DIR)/tests/core/answer.c.o
$(BUILD)/checks $(BUILD)/answer: $(CORE_WATCHED)
	$(CORE_TEST_LINK)

$(BUILD)/first_call $(BUILD)/secrets: $(BUILD)/%: tests/core/%.c $(LIB_OBJS)
	$(CORE_TEST_CC) $(LDFLAGS) -pthread -o $@ $< $(LIB_OBJS)

$(BUILD)/x86_variants: tests/core/x86_variants.c $(LIB_OBJS)
	$(CORE_TEST_CC) $(LDFLAGS) -o $@ $< $(filter-out %glue_x86.c.o,$(LIB_OBJS))

-include $(wildcard $(CORE_WATCHED:.o=.d) $(CORE_TEST_DIR)/tests/core/*.d)

# The fuzzer: the shash driver over a mock kernel, and the core as its checks build it.

FUZZ_SECONDS	?= 600
FUZZ_DRIVER	:= $(blake3-shash)
FUZZ_OBJS	:= $(patsubst %,$(CORE_TEST_DIR)/%.o,$(FUZZ_DRIVER) $(wildcard tests/fuzz/*.c))
FUZZ_HEADERS	:= $(addprefix $(CORE_TEST_DIR)/,crypto/internal/hash.h \
		   $(patsubst %,linux/%.h,atomic fips module rbtree sizes slab spinlock))

$(FUZZ_HEADERS):
	@mkdir -p $(@D)
	echo '#include "tests/fuzz/kernel.h"' >$@
$(FUZZ_OBJS): | $(FUZZ_HEADERS)

$(BUILD)/fuzz: $(FUZZ_OBJS) $(CORE_WATCHED)
	$(CORE_TEST_LINK) -fsanitize=fuzzer

.PHONY: fuzz
fuzz: ## fuzz call sequences for FUZZ_SECONDS (600)
	@BUILD='$(BUILD)' $(PYTHON) -m tests.fuzz.run '$(FUZZ_SECONDS)'

-include $(wildcard $(FUZZ_OBJS:.o=.d))

# The test programs of verified streaming.

$(BUILD)/stream-trials: $(BUILD)/obj/lib/tests/stream/trials.c.o $(LIB_OBJS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/stream-fuzz: $(BUILD)/obj/lib/tests/stream/fuzz.c.o
$(BUILD)/tree-fuzz: $(BUILD)/obj/lib/tests/stream/fuzz_trees.c.o
$(BUILD)/stream-fuzz $(BUILD)/tree-fuzz: $(LIB_OBJS)
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^

-include $(wildcard $(BUILD)/obj/lib/tests/stream/*.d)
