/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the hooks in packaging/ run.  Each call turns another program's description of a
 * volume into a command line for open, and returns the exit status.
 *
 *   root.c	the kernel's command line, for initramfs-tools and dracut
 *   systemd.c	the commands of systemd-veritysetup@.service
 *
 * The folder builds on cli/ and below.
 */
#ifndef VERITY_BOOT_H
#define VERITY_BOOT_H

#include "../cli/cli.h"

int boot_open_root(int argc, char **argv);
int boot_is_ours(int argc, char **argv);
int boot_attach(int argc, char **argv);

#endif /* VERITY_BOOT_H */
