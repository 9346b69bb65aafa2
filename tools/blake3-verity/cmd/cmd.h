/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The actions.  Each has a file of its name, which exports nothing else.  The files for the
 * last three are in builder/cmd/, and delegate.c stands in for them.
 *
 * The folder builds on cli/ and below.
 */
#ifndef CMD_H
#define CMD_H

#include "../cli/cli.h"

void cmd_format(const struct options *opt);
void cmd_verify(const struct options *opt);
void cmd_repair(const struct options *opt);
void cmd_dump(const struct options *opt);
void cmd_table(const struct options *opt);
void cmd_open(const struct options *opt);
void cmd_close(const struct options *opt);
void cmd_status(const struct options *opt);
void cmd_build(const struct options *opt);
void cmd_sign(const struct options *opt);
void cmd_install(const struct options *opt);

#endif /* CMD_H */
