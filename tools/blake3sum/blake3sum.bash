# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

_blake3sum()
{
	case $3 in
	--derive-key | -l | --length | --seek | --num-threads | =)
		compopt +o default
		return
		;;
	esac
	[[ $2 == -* ]] || return 0
	mapfile -t COMPREPLY < <(compgen -W '--keyed --derive-key --length --seek --num-threads
		--no-mmap --no-names --raw --tag --check --check-custom --quiet --kernel
		--help --version' -- "$2")
}
complete -o default -F _blake3sum blake3sum
