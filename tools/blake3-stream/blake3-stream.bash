# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

# Where this offers nothing, "-o default" completes a file name.
_blake3_stream()
{
	local cur=${COMP_WORDS[COMP_CWORD]} words='' shape='--group-size= --format='

	case $COMP_CWORD:${COMP_WORDS[1]}:$cur in
	1:*:-*)				words='--help --version' ;;
	1:*)				words='hash encode decode slice decode-slice verify diff update' ;;
	*:encode:-*)			words="$shape --outboard=" ;;
	*:slice:-*)			words="$shape --outboard= --size=" ;;
	*:decode:-*)			words="$shape --outboard= --size= --start= --count= --into=" ;;
	*:decode-slice:-*)		words="$shape --into=" ;;
	*:verify:-*)			words="$shape --outboard= --size= --json" ;;
	*:diff:-*)			words="$shape --size= --json" ;;
	*:update:-*)			words="$shape --outboard= --size= --start= --count= --before=" ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$cur")
	if [[ ${COMPREPLY[0]-} == *= ]]; then
		compopt -o nospace 2>/dev/null || :
	fi
}

complete -o default -F _blake3_stream blake3-stream
