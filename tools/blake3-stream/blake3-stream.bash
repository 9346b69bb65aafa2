# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

# Where this offers nothing, "-o default" completes a file name.
_blake3_stream()
{
	local cur=${COMP_WORDS[COMP_CWORD]} words=

	case $COMP_CWORD:${COMP_WORDS[1]}:$cur in
	1:*:-*)				words='--help --version' ;;
	1:*)				words='hash encode decode slice decode-slice update' ;;
	*:encode:-* | *:slice:-*)	words='--outboard=' ;;
	*:decode:-* | *:update:-*)	words='--outboard= --start= --count=' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$cur")
	if [[ ${COMPREPLY[0]-} == *= ]]; then
		compopt -o nospace 2>/dev/null || :
	fi
}

complete -o default -F _blake3_stream blake3-stream
