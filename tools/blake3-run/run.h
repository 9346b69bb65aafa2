/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef RUN_H
#define RUN_H

#include "tool.h"

/* As env(1) has them. */
enum { EXIT_OWN_FAULT = 125, EXIT_CANNOT_RUN, EXIT_NOT_FOUND };

/* The folder that holds only the shim, our stand-in for OpenSSL's legacy provider. */
char *shim_folder(void);
/* A folder with the shim and with every provider that OpenSSL would have found without it. */
char *merged_folder(void);

#endif /* RUN_H */
