#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# make-journals.sh BIN FOLDER: write into FOLDER the outboards that updates by the programs in
# BIN leave, and the lists of a folder.  test_released_journals.py makes the same content again.

set -eu
PATH=$(realpath "$1"):$PATH
to=$(realpath "$2")
cd "$(mktemp -d)"

blake3sum --raw --length=32768 </dev/null >file
hash=$(blake3-stream hash file)
blake3-stream encode file --outboard="$to/groups.outboard" --group-size=16384
blake3-stream encode file --outboard=cut.outboard

# The journal of a finished update is in an extended attribute, which git does not keep.
head -c 5000 file >short
blake3-stream update "$hash" short --outboard=cut.outboard >/dev/null
cp cut.outboard "$to"
python3 -c 'import os; os.write(1, os.getxattr("cut.outboard", "user.blake3-stream.journal"))' \
	>"$to/cut.journal"

for at in 100 200; do
	printf XY | dd of=file bs=1 seek=$at conv=notrunc status=none
done
blake3-stream update "$hash" file --outboard="$to/groups.outboard" --group-size=16384 \
	--start=100 --count=2 --start=200 --count=2 >/dev/full || true

mkdir -p folder/sub
echo one >folder/a
echo two >folder/sub/b
ln -s a folder/link
blake3sum -r folder >"$to/folder.sums"
