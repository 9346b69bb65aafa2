/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The actions of blake3-verity-image.
 *
 *   build.c, sign.c, install.c	each export only their action
 *   publish.c			is the end of build and of sign
 *
 * The folder builds on cli/, on the rest of builder/, and on all below those.
 */
#ifndef BUILDER_ACTIONS_H
#define BUILDER_ACTIONS_H

#include "../../cmd/cmd.h"
#include "../install/install.h"
#include "../sign/sign.h"

#define NOTHING_CHANGED	"blake3-verity: interrupted; no file was changed\n"

static inline struct signing signing_options(const struct options *opt)
{
	return (struct signing){ opt->given[OPT_SIGN_KEY], opt->given[OPT_SIGNATURE],
				 opt->given[OPT_SIGN_CERT], opt->given[OPT_SIGN_PASS_FILE] };
}

void publish(const struct image *img, const struct disk_params *disk, struct output *manifest,
	     bool json);

#endif /* BUILDER_ACTIONS_H */
