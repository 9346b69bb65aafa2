#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Once the root is mounted, dracut sources this, or systemd runs it.

# shellcheck source=/dev/null
command -v getcmdline >/dev/null || . /lib/dracut-lib.sh
# shellcheck source=packaging/fail-closed.sh
. '@DATADIR@/blake3-kmod/fail-closed.sh'

blake3_logged '@DATADIR@/blake3-kmod/open-verity-root' "$(getcmdline)" "${NEWROOT:?}" ||
	die "The mounted root is not the BLAKE3 verity root."
