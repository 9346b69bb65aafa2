# SPDX-License-Identifier: GPL-2.0-only OR MIT

# The shell takes DIR from the environment, so that any name is safe.
.PHONY: demo
demo: export DEMO_DIR = $(value DIR)
demo: ## hash and verify files in a throwaway guest; DIR= uses your own
	@BUILD='$(BUILD)' $(PYTHON) -m rig.demo "$$DEMO_DIR"
