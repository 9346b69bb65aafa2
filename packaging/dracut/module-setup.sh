#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Puts the module in the initramfs, and blake3-verity if that is installed.

verity='@BINDIR@/blake3-verity'

check() {
	return 0
}

depends() {
	[[ ! -x $verity ]] || echo dm
}

installkernel() {
	modinfo -k "${kernel:?}" blake3 &>/dev/null ||
		dwarn "blake3 is not built for $kernel: install that kernel's headers," \
		      "or run 'dkms autoinstall -k $kernel'"
	# A host-only image would leave out modules that are not loaded just now.
	hostonly='' instmods blake3
	[[ ! -x $verity ]] || hostonly='' instmods dm-verity
}

install() {
	inst_script '@DATADIR@/blake3-kmod/open-verity-root'
	inst_hook initqueue/settled 90 "${moddir:?}/blake3-verity.sh"
	dracut_need_initqueue
	[[ ! -x $verity ]] || inst_multiple "$verity" blkid
}
