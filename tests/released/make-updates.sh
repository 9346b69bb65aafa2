#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# make-updates.sh BIN FOLDER: write into FOLDER the outboards and journals that the blake3-stream
# in BIN leaves.  test_released_journals.py makes the same content again.

set -eu
PATH=$(realpath "$1"):$PATH
to=$(realpath "$2")
cd "$(mktemp -d)"

blake3sum --raw --length=32768 </dev/null >file
hash=$(blake3-stream hash file)
for name in killed before cut; do
	blake3-stream encode file --outboard="$to/$name.outboard"
done

# The journal of a finished update is in an extended attribute, which git does not keep.
head -c 5120 file >short
blake3-stream update "$hash" short --outboard="$to/cut.outboard" >/dev/null
python3 -c 'import os, sys; os.write(1, os.getxattr(sys.argv[1], "user.blake3-stream.journal"))' \
	"$to/cut.outboard" >"$to/cut.journal"

cp file old
for at in 100 20000; do
	printf XY | dd of=file bs=1 seek=$at conv=notrunc status=none
done
# These updates are killed after they have overwritten a part of the tree.
killed() {
	strace -o /dev/null -e inject=fsync:signal=KILL:when=2 blake3-stream update "$hash" file \
		"$@" || [ $? = 137 ]
}
killed --outboard="$to/killed.outboard" --start=0 --count=1024 --start=19456 --count=1024
killed --outboard="$to/before.outboard" --start=100 --count=2 --start=20000 --count=2 --before=old
rm -r "$PWD"
