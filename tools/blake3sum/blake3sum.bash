# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

# Where this offers nothing, "-o default" completes a file name.
_blake3sum()
{
	[[ $2 == -* ]] || return 0
	mapfile -t COMPREPLY < <(compgen -W "$("$1" --help | grep -o -- '--[a-z-]*')" -- "$2")
}
complete -o default -F _blake3sum blake3sum
