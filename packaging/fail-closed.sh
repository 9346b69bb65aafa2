# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh
#
# The hooks of an initramfs source this, to make a verity root that fails end in a reboot.

# blake3_line_has CMDLINE PATTERN...: whether a word that is for the kernel matches a pattern.
blake3_line_has() (
	set -f
	line=$1
	shift
	for word in $line; do
		[ "$word" != -- ] || break
		for pattern; do
			# shellcheck disable=SC2254
			case ${word#\"} in $pattern) return 0 ;; esac
		done
	done
	return 1
)

blake3_line_has_verity_root() {
	blake3_line_has "$1" 'blake3[-_]verity.*'
}

# If init itself has a changed block, the kernel panics or systemd freezes, and by
# default both then wait for ever.  The systemd of the real root inherits /run.
blake3_reboot_on_crash() {
	if ! blake3_line_has "$(cat /proc/cmdline)" 'panic=*' &&
	   [ "$(cat /proc/sys/kernel/panic)" = 0 ]; then
		echo 10 >/proc/sys/kernel/panic
	fi
	mkdir -p /run/systemd/system.conf.d
	printf '[Manager]\nCrashReboot=yes\n' >/run/systemd/system.conf.d/00-blake3-verity.conf
	[ ! -d /run/systemd/system ] || systemctl daemon-reload
}

# Run a command.  If it fails, the journal would not show why before the reboot.
blake3_logged() (
	text=$("$@" 2>&1)
	status=$?
	case $status in
	0 | 75) [ -z "$text" ] || echo "$text" >&2 ;;
	*) printf '<3>%.900s\n' "$text" >/dev/kmsg ;;
	esac
	return $status
)

# systemd waits, perhaps for ever, until it can see a file system on a verity device.
blake3_has_file_system() {
	blkid -p "/dev/mapper/$1" >/dev/null && return
	echo "blake3-verity: /dev/mapper/$1 is damaged, or holds no file system" >&2
	return 1
}
