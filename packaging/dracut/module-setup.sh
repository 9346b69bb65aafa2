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
	# The initqueue is a module of its own from dracut 108 on.
	[[ ! -d $(echo "${dracutbasedir:?}"/modules.d/[0-9][0-9]initqueue) ]] || echo initqueue
}

installkernel() {
	modinfo -k "${kernel:?}" blake3 &>/dev/null ||
		dwarn "blake3 is not built for $kernel: install that kernel's headers," \
		      "or run 'dkms autoinstall -k $kernel'"
	# A host-only image would leave out modules that are not loaded just now.
	hostonly='' instmods blake3
	[[ ! -x $verity ]] || hostonly='' instmods dm-verity dm-verity-blake3
}

install() {
	local unit=blake3-verity-check.service

	inst_script '@DATADIR@/blake3-kmod/open-verity-root'
	[[ ! -x $verity ]] || inst_multiple "$verity" blkid stat

	inst_hook initqueue/settled 90 "${moddir:?}/blake3-verity.sh"
	dracut_need_initqueue
	# The initqueue ends as soon as anything has the root's name, even before its hooks run.
	inst_hook pre-mount 90 "$moddir/blake3-verity.sh"

	# The check comes first after the mount, before an overlay can cover the root.
	if dracut_module_included systemd; then
		inst_script "$moddir/blake3-verity-check.sh" /usr/bin/blake3-verity-check
		inst_simple "$moddir/$unit" "${systemdsystemunitdir:?}/$unit"
		"${SYSTEMCTL:-systemctl}" -q --root "${initdir:?}" enable "$unit"
	else
		inst_hook pre-pivot 00 "$moddir/blake3-verity-check.sh"
	fi
}
