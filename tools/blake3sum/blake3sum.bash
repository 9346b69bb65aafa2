# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

_blake3sum()
{
	case $3 in
	--derive-key | -l | --length | --seek | --num-threads | --exclude)
		compopt +o default
		return
		;;
	=)
		case ${COMP_WORDS[COMP_CWORD - 2]} in
		--audit | --files-from | --directory) ;;
		*) compopt +o default ;;
		esac
		return
		;;
	esac
	[[ $2 == -* ]] || return 0
	mapfile -t COMPREPLY < <(compgen -W '--keyed --derive-key --length --seek --num-threads
		--no-mmap --no-names --raw --tag --check --check-custom --quiet --kernel
		--binary --text --zero --status --warn --strict --ignore-missing --recursive
		--audit --json --one-file-system --exclude --files-from --directory
		--help --version' -- "$2")
}
complete -o default -F _blake3sum blake3sum
