#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The settings for a verity root.  dracut sources this before its other hooks.  It reads
# /etc/cmdline.d before the kernel's command line, which therefore wins.

# shellcheck source=packaging/fail-closed.sh
. '@DATADIR@/blake3-kmod/fail-closed.sh'

# Each has a file of its own, whose name the units of systemd can test.
blake3_default() {
	echo "$1" >"/etc/cmdline.d/00-blake3-${1%=*}.conf"
}

if blake3_line_has_verity_root "$(getcmdline)"; then
	mkdir -p /etc/cmdline.d
	blake3_reboot_on_crash
	# dracut would also reboot on leaving a shell that the user has asked for.
	if ! getargbool 0 rd.shell && ! getarg rd.break >/dev/null; then
		blake3_default rd.shell=0
		blake3_default rd.emergency=reboot
	fi
	# Nothing verifies a hibernation image.
	blake3_line_has "$(cat /proc/cmdline)" 'resume=*' || blake3_default noresume
	# fsck cannot open a read-only device.
	blake3_line_has "$(getcmdline)" forcefsck fsck.mode=force 'rd.skipfsck=*' ||
		blake3_default rd.skipfsck
fi
