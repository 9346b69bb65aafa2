# SPDX-License-Identifier: GPL-2.0-only OR MIT

# Where the kernel-doc script and its Sphinx extension come from.
LINUX_SOURCE	?= $$($(RIG) linux-source 6.12)

.PHONY: docs
docs: | need-docs ## build the manual as build/docs/index.html
	@linux=$(LINUX_SOURCE) && LINUX_SOURCE=$$linux VERSION=$(VERSION) PYTHONDONTWRITEBYTECODE=1 \
		sphinx-build -q -E -W --keep-going -d '$(BUILD)/doctrees' Documentation '$(BUILD)/docs'
	@echo 'The manual is $(BUILD)/docs/index.html'
