#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# make-files.sh BIN FOLDER: make, in the new FOLDER, one file of each kind that users
# store, with the programs in BIN.  Run it once for each release, and name the folder
# after the commit.  Never make a folder again: its worth is that old programs wrote it.
# Then add what tests/patches/test_released_fsverity.py reads.

set -eu
PATH=$(realpath "$1"):$PATH
mkdir "$2"
cd "$2"

blake3sum --raw --length=20480 </dev/null >data

volume() {
	name=$1
	shift
	blake3-verity format data "$name.hash" --root-hash-file="$name.root" "$@" >/dev/null
	blake3-verity table data "$name.hash" --root-hash-file="$name.root" "$@" >"$name.table"
}
small='--data-block-size=512 --hash-block-size=512'
# shellcheck disable=SC2086
{
	volume format1
	volume format0 --format=0 $small
	volume bare --no-superblock --salt=0123 $small
	volume fec --fec-device=fec.parity $small
}
cp data appended.img
blake3-verity format appended.img appended.img --hash-offset=20480 \
	--root-hash-file=appended.root >/dev/null

blake3-stream encode data data.bao
blake3-stream encode data --outboard=data.outboard
blake3-stream slice 5000 3000 data.bao data.slice

# This update is killed after it has overwritten a part of the tree.
cp data edited
cp data.outboard interrupted.outboard
head -c 3000 /dev/zero | dd of=edited bs=1 seek=5000 conv=notrunc status=none
strace -o /dev/null -e inject=fsync:signal=KILL:when=2 blake3-stream update \
	"$(blake3-stream hash data)" edited --outboard=interrupted.outboard \
	--start=5000 --count=3000 || [ $? = 137 ]

odd=$(printf 'new\nline and back\\slash')
cp data "$odd"
blake3sum data edited "$odd" >plain.sums
blake3sum --tag data edited "$odd" >tagged.sums
blake3sum --derive-key=context --length=50 data edited "$odd" >derived.sums
head -c 32 data | blake3sum --keyed data edited "$odd" >keyed.sums
rm "$odd"
chmod 644 ./*
