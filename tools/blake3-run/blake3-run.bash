# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

_blake3_run()
{
	if ((COMP_CWORD > 1)); then
		return 0
	elif [[ $2 == -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W '--env --help --version' -- "$2")
	else
		mapfile -t COMPREPLY < <(compgen -c -- "$2")
	fi
}
complete -o default -F _blake3_run blake3-run
