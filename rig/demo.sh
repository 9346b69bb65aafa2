# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=dash
#
# The guest's half of the demo.  demo.py leaves what it knows in /demo, and shows
# the lines that start with "== " or with three spaces.

data=$(cat /demo/data) tree=$(cat /demo/tree) offset=$(cat /demo/offset) label=$(cat /demo/label)
# The dot keeps a newline at the end of the name.
file=/mnt/$(cat /demo/name; echo .)
file=${file%.}

say() { printf '   %s\n' "$@"; }
show() { say "\$ $*"; "$@" 2>&1 | sed 's/^/   /'; }
attach() {
	show blake3-verity open --target=verity-blake3 "$data" demo "$tree" "$(cat /demo/root)"
	show mount -t ext4 -o ro /dev/mapper/demo /mnt
}

echo "== Loading the module into Linux $(uname -r)"
show modprobe blake3
show cat /sys/module/blake3/parameters/backend
modprobe -a algif_hash dm-verity-blake3
[ ! -e /proc/sys/crypto/af_alg_restrict ] || show sysctl crypto.af_alg_restrict=0

echo '== Mounting the image through dm-verity'
attach
say "It holds $(find /mnt -type f -exec stat -c %i {} + | wc -l) files."

echo "== Hashing $label in the kernel, through AF_ALG"
say '$ kcapi-dgst -c blake3 --hex <FILE'
digest=$(kcapi-dgst -c blake3 --hex <"$file")
say "$digest  in the guest's kernel" "$(cat /demo/digest)  by blake3sum on the host"
[ "$digest" = "$(cat /demo/digest)" ]

echo "== Changing byte $offset of the image, the first of that file"
umount /mnt
blake3-verity close demo
byte=$(od -An -tu1 -j "$offset" -N1 "$data")
printf '%02x' $((byte ^ 1)) | xxd -r -p | dd of="$data" bs=1 seek="$offset" conv=fsync status=none
attach

echo '== Reading it again'
say '$ cat FILE'
if cat "$file" >/dev/null 2>error; then
	say 'The changed file was read, which must not happen.'
	exit 1
fi
say "$(cat error)"
dmesg | grep 'verity: .* is corrupted' | sed -n '1s/^/   kernel: /p'
