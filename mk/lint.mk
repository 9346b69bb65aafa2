# SPDX-License-Identifier: GPL-2.0-only OR MIT

.PHONY: lint
lint: ## run the style and type checkers; CHECKERS= names some, FILES= narrows them
	@$(RIG) require
	@venv=$(VENV) && BUILD='$(BUILD)' "$$venv/bin/python" -m rig.lint $(CHECKERS) --files $(FILES)
