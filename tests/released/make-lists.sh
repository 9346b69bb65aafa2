#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# make-lists.sh BIN FOLDER: as root, write FOLDER/lists.tar.xz, which holds a folder with links
# and special files, and the lists of it that the blake3sum in BIN makes.

set -eu
PATH=$(realpath "$1"):$PATH
archive=$(realpath "$2")/lists.tar.xz
cd "$(mktemp -d)"

mkdir -p folder/empty
echo one >folder/file
mkfifo folder/fifo
ln -s file folder/link
ln -s "$(printf 'new\nline')" "folder/$(printf 'back\\slash\t\377')"
ln -s long "folder/$(printf %0250d 0)"

blake3sum -r folder >plain.sums
blake3sum -r --tag folder >tagged.sums
blake3sum -r --derive-key=context --length=50 --seek=3 folder >derived.sums
printf %032d 0 | blake3sum -r --keyed folder >keyed.sums

# A test makes this file again, if it may.
mkdir devices
mknod devices/zero c 1 5
blake3sum -r devices >devices.sums

tar -cJf "$archive" --owner=0 --group=0 folder ./*.sums
rm -r "$PWD"
