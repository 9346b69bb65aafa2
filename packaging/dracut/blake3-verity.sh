#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# dracut sources this each time udev settles, for as long as the root is missing,
# and once more before it mounts the root.

'@DATADIR@/blake3-kmod/open-verity-root' "$(getcmdline)"
case $? in
0 | 75) ;;
*) die "Cannot open the BLAKE3 verity root." ;;
esac

# fsck cannot open a read-only device, and dracut would stop the boot for that.
case $(getcmdline) in
*blake3[-_]verity.*) echo rd.skipfsck >/etc/cmdline.d/blake3-verity.conf ;;
esac
