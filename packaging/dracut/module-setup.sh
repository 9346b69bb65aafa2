#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Puts the module in the initramfs, and the tools for a verity root if they are installed.

verity='@BINDIR@/blake3-verity'
systemd='@SYSTEMD_DIR@'
generator=system-generators/blake3-verity-generator

check() {
	return 0
}

# Whether the user has put systemd-veritysetup in one of these lists of modules.
listed() {
	[[ " $* " == *" systemd-veritysetup "* ]]
}

depends() {
	[[ ! -x $verity ]] || echo dm
	if [[ -e $systemd/$generator && -x ${systemdutildir-}/systemd-veritysetup ]] &&
	   dracut_module_included systemd && ! listed "${omit_dracutmodules-}"; then
		echo systemd-veritysetup
	fi
	# The initqueue is a module of its own from dracut 108 on.
	[[ ! -d $(echo "${dracutbasedir:?}"/modules.d/[0-9][0-9]initqueue) ]] || echo initqueue
}

installkernel() {
	modinfo -k "${kernel:?}" blake3 &>/dev/null ||
		dwarn "blake3 is not built for $kernel: install that kernel's headers," \
		      "or run 'dkms autoinstall -k $kernel'"
	# A host-only image would leave out modules that are not loaded just now.
	hostonly='' instmods blake3
	[[ ! -x $verity ]] || hostonly='' instmods dm-verity dm-verity-blake3 erofs squashfs
}

install_for_systemd_veritysetup() {
	local table=${initdir:?}/etc/veritytab file

	inst_script "$systemd/$generator" "${systemdutildir:?}/$generator"
	inst_script '@LIBDIR@/blake3-kmod/veritysetup'
	for file in "$systemd"/system/*.service.d/50-blake3.conf; do
		inst_simple "$file" "${systemdsystemunitdir:?}/${file#"$systemd/system/"}"
	done
	inst_library '@LIBDIR@/blake3-kmod/legacy.so'
	[[ ! -e '@LIBDIR@/blake3-kmod/fips.so' ]] || inst_library '@LIBDIR@/blake3-kmod/fips.so'
	# If that module is here only for our sake, other volumes must not open any earlier.
	listed "${dracutmodules-} ${add_dracutmodules-} ${force_add_dracutmodules-}" ||
		[[ ! -e $table ]] || sed -i '/x-initrd\.attach/!d' "$table"
}

# skip_unit UNIT SETTING: systemd does not read dracut's settings, so tell it of our default.
skip_unit() {
	local folder=${initdir:?}${systemdsystemunitdir:?}/$1.service.d

	mkdir -p "$folder"
	printf '%s\n' '[Unit]' After=dracut-cmdline.service \
		"ConditionPathExists=!/etc/cmdline.d/00-blake3-$2.conf" >"$folder/50-blake3.conf"
}

install_units() {
	local unit=blake3-verity-check.service

	inst_script "${moddir:?}/blake3-verity-check.sh" /usr/bin/blake3-verity-check
	inst_simple "$moddir/$unit" "${systemdsystemunitdir:?}/$unit"
	"${SYSTEMCTL:-systemctl}" -q --root "${initdir:?}" enable "$unit"

	# An EFI variable is enough to make systemd resume.
	skip_unit systemd-hibernate-resume noresume
	skip_unit systemd-fsck-root rd.skipfsck
	skip_unit systemd-fsck@dev-mapper-root rd.skipfsck
}

install() {
	# Left until the end, the search for libraries stops at one that is in the image already.
	# shellcheck disable=SC2034
	local DRACUT_RESOLVE_DEPS=1

	inst_script '@DATADIR@/blake3-kmod/open-verity-root'
	inst_simple '@DATADIR@/blake3-kmod/fail-closed.sh'
	[[ ! -x $verity ]] || inst_multiple "$verity" blkid
	if [[ -e $systemd/$generator ]] && dracut_module_included systemd-veritysetup; then
		install_for_systemd_veritysetup
	fi

	inst_hook cmdline 00 "${moddir:?}/blake3-verity-defaults.sh"
	inst_multiple -o reboot poweroff halt
	inst_hook emergency 99 "$moddir/blake3-verity-stop.sh"
	inst_hook shutdown-emergency 99 "$moddir/blake3-verity-stop.sh"

	inst_hook initqueue/settled 90 "$moddir/blake3-verity.sh"
	dracut_need_initqueue
	# The initqueue ends as soon as anything has the root's name, even before its hooks run.
	inst_hook pre-mount 90 "$moddir/blake3-verity.sh"

	# The check comes first after the mount, before an overlay can cover the root.
	if dracut_module_included systemd; then
		install_units
	else
		inst_hook pre-pivot 00 "$moddir/blake3-verity-check.sh"
	fi
}
