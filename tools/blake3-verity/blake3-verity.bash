# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

_blake3_verity()
{
	local before=" ${COMP_WORDS[*]:1:COMP_CWORD-1} " option=$3 words
	local actions='build sign install format verify repair open close status dump table'

	# Bash makes three words of --option=value.
	[[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
	case $option in
	--fec-device | --root-hash-file | --root-hash-signature | --*-as) return 0 ;;
	--manifest | --image | --cert | --sign-* | --seed) return 0 ;;
	--fs) words='erofs squashfs ext4' ;;
	--sector-size) words='512 4096' ;;
	--arch) words='x86-64 arm64 arm riscv64' ;;
	-h | --hash) words=blake3 ;;
	--target) words='verity verity-blake3' ;;
	--format) words='0 1' ;;
	--*-block-size) words='512 1024 2048 4096' ;;
	-s | --salt | --uuid | --data-blocks | --*-offset | --fec-roots | --num-threads | \
		--dm-mod-create | --mkfs-option | --readahead | --veritytab) ;;
	*)
		if [[ $2 == -* ]]; then
			words='--hash --salt --uuid --format --data-block-size --hash-block-size
				--data-blocks --hash-offset --no-superblock --fec-device --fec-offset
				--fec-roots --root-hash-file --ignore-corruption --restart-on-corruption
				--panic-on-corruption --error-as-corruption --ignore-zero-blocks
				--check-at-most-once --use-tasklets --root-hash-signature --shared
				--dm-mod-create --data-as --hash-as --fec-as --deferred
				--cancel-deferred --target --num-threads --verbose --debug --help --version
				--fs --all-root --mkfs-option --fec --sign-key --sign-cert --gpt --usr
				--arch --manifest --cert --unsigned --unauthenticated --json
				--sign-pass-file --image --seed --sector-size --readahead --veritytab'
		elif [[ $before =~ \ (close|status)\  ]]; then
			words=$(compgen -G '/dev/mapper/*' | sed 's,.*/,,; /^control$/d; /[^[:alnum:]_.+-]/d')
		elif [[ $before =~ \ (${actions// /|})\  ]]; then
			return 0
		else
			words=$actions
		fi
		;;
	esac
	compopt +o default 2>/dev/null
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "${2#=}")
}
complete -o default -F _blake3_verity blake3-verity
