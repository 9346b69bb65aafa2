# SPDX-License-Identifier: GPL-2.0-only OR MIT

PYTEST_FLAGS	?=
TEST_JOBS	?= auto

# The two kinds of run differ only in which tests they choose.
define run-tests
	@$(RIG) require
	@$(MAKE) --no-print-directory -s -j"$$(nproc)" tools
	@venv=$(VENV) && BUILD='$(BUILD)' "$$venv/bin/pytest" -n $(TEST_JOBS) $(1) $(PYTEST_FLAGS)
endef

.PHONY: test test-all

test: ## run the tests on this machine and in guests
	$(call run-tests,-m 'not slow')

test-all: ## run the slow tests too: every kernel, architecture and soak
	$(call run-tests)
