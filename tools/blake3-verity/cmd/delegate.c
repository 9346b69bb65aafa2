// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * blake3-verity goes into the initramfs, so it leaves out builder/ and the libraries that
 * only those actions need.  A second program, which has builder/ in place of this file,
 * runs them.
 */
#include <libgen.h>

#include "cmd.h"

#define IMAGE_PROGRAM	"blake3-verity-image"

static void delegate(char **argv)
{
	char *self = realpath("/proc/self/exe", NULL), *path;

	if (!self)
		die(EXIT_PARAMS, errno, "cannot find " IMAGE_PROGRAM ": is /proc mounted?");
	path = xasprintf("%s/" IMAGE_PROGRAM, dirname(self));
	execv(path, argv);
	die(EXIT_PARAMS, errno, "this action needs %s, which comes with blake3-verity", path);
}

void cmd_build(const struct options *opt)
{
	delegate(opt->argv);
}

void cmd_sign(const struct options *opt)
{
	delegate(opt->argv);
}

void cmd_install(const struct options *opt)
{
	delegate(opt->argv);
}
