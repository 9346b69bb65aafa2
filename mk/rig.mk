# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Setting the machine up.  A rule gets the packages of rig/packages/JOB.txt from
# the order-only prerequisite need-JOB, and the Python environment from $(VENV).

PYTHON	?= python3
RIG	:= BUILD='$(BUILD)' $(PYTHON) -m rig
VENV	= $$($(RIG) venv)

need-%:
	@$(RIG) require $*
