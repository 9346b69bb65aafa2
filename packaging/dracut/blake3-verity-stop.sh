#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# dracut sources this when the boot has failed.  Left to itself, it ignores
# rd.emergency= after a fatal error, or without systemd to carry it out.

# shellcheck source=packaging/fail-closed.sh
. '@DATADIR@/blake3-kmod/fail-closed.sh'

if blake3_line_has_verity_root "$(getcmdline)" &&
   ! getargbool 1 rd.shell && ! getarg rd.break >/dev/null; then
	case $(getarg rd.emergency=) in
	reboot) reboot -f ;;
	poweroff) poweroff -f ;;
	halt) halt -f ;;
	esac
fi
