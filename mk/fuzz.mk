# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The fuzzer: the shash driver over a mock kernel, and the core as its checks build it.

FUZZ_SECONDS	?= 600
FUZZ_DRIVER	:= $(blake3-compact) $(blake3-shash)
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
