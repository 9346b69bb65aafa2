# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=dash
#
# Runs in the guest, whose disk is an ext4 file system that holds report.txt.

show() {
	echo "\$ $*"
	"$@"
}

must_fail() {
	if show "$@"; then
		echo "That should have failed."
		exit 1
	fi
}

disk=/dev/ubda
mount -t ext4 $disk /mnt
echo "Linux $(uname -r), with BLAKE3 on $(cat /sys/module/blake3/parameters/backend)"

printf '\n1. Protect a file.\n'
show fsverity enable --hash-alg=blake3 /mnt/report.txt
show fsverity measure /mnt/report.txt

printf '\n2. The digest can be worked out beforehand, on any kernel.\n'
show fsverity digest --hash-alg=blake3 /mnt/report.txt
[ "$(fsverity measure /mnt/report.txt)" = "$(fsverity digest --hash-alg=blake3 /mnt/report.txt)" ]

printf '\n3. The file reads as before, and cannot be written.\n'
show tail -n 1 /mnt/report.txt
must_fail truncate -s 0 /mnt/report.txt

printf '\n4. Change one byte on the disk, behind the back of the file system.\n'
umount /mnt
printf 9 | dd of=$disk bs=1 seek="$(cat /offset)" conv=notrunc,fsync status=none
mount -t ext4 $disk /mnt
must_fail md5sum /mnt/report.txt
dmesg | grep -m 1 -o 'fs-verity.*CORRUPTED! pos=[0-9]*' || [ $? = 141 ]

printf '\nThe change was caught.\n'
