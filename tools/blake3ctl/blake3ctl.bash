# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

complete -W 'status bench --json --help --version' blake3ctl
