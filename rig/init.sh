#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=dash
#
# A guest's first process: runs /cases/* and reports in the form that guest.py reads.

/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s
export PATH=/bin:/sbin:/usr/bin:/usr/sbin
# There is no udev to wait for.
export DM_DISABLE_UDEV=1
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
ln -s /proc/self/fd /dev/fd
exec </dev/null >/dev/console 2>&1
[ -e /proc/sys/kernel/hung_task_timeout_secs ] && echo 0 >/proc/sys/kernel/hung_task_timeout_secs
[ -e /etc/modules ] && xargs modprobe -qa </etc/modules
chmod 1777 /tmp
cd /tmp || exit

dmesg -c | grep -A40 -E '^(WARNING|BUG|UBSAN): '
echo '@@ booted'
for case in /cases/*; do
	echo "@@ begin ${case##*/}"
	sh -e -o pipefail "$case"
	printf '\n@@ status %d\n' $?
	dmesg -c
	echo '@@ end'
done

sync
# Setting the terminal's modes waits until its output has drained.
stty -F /dev/console onlcr
# An emulator ends when its guest reboots, but User-Mode Linux would start again.
grep -q 'User Mode Linux' /proc/cpuinfo && poweroff -f
reboot -f
