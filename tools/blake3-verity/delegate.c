// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * blake3-verity goes into the initramfs, so it leaves out image/ and the libraries that
 * only those actions need.  A second program, which has image/ in place of this file,
 * runs them.
 */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "verity.h"

#define IMAGE_PROGRAM	"blake3-verity-image"

static void delegate(struct verity *v)
{
	char *self = realpath("/proc/self/exe", NULL), *path;

	if (!self)
		die(EXIT_PARAMS, errno, "cannot find " IMAGE_PROGRAM ": is /proc mounted?");
	path = xasprintf("%s/" IMAGE_PROGRAM, dirname(self));
	execv(path, v->argv);
	die(EXIT_PARAMS, errno, "this action needs %s, which comes with blake3-verity", path);
}

void cmd_build(struct verity *v)
{
	delegate(v);
}

void cmd_sign(struct verity *v)
{
	delegate(v);
}

void cmd_install(struct verity *v)
{
	delegate(v);
}
