#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# dracut sources this each time udev settles, for as long as the root is missing.

'@DATADIR@/blake3-kmod/open-verity-root' "$(getcmdline)"
case $? in
0 | 75) ;;
*) die "Cannot open the BLAKE3 verity root." ;;
esac
