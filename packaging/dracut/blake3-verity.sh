#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# dracut sources this each time udev settles, for as long as the root is missing,
# and once more before it mounts the root.

# shellcheck source=packaging/fail-closed.sh
. '@DATADIR@/blake3-kmod/fail-closed.sh'

if blake3_line_has_verity_root "$(getcmdline)"; then
	blake3_logged '@DATADIR@/blake3-kmod/open-verity-root' "$(getcmdline)"
	case $? in
	0) blake3_logged blake3_has_file_system root || die "Cannot read the BLAKE3 verity root." ;;
	75) ;;
	*) die "Cannot open the BLAKE3 verity root." ;;
	esac
fi
