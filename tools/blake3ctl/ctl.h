/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef CTL_H
#define CTL_H

#include "afalg.h"
#include "json.h"

enum { EXIT_NO_BLAKE3 = 1, EXIT_USAGE, EXIT_NO_AF_ALG };

/* These return the exit status. */
int cmd_status(bool json);
int cmd_bench(bool json);

/* module.c: none of these loads a module. */

/* The module's backend, or NULL. */
const char *kernel_backend(void);
struct finding module_probe(void);
struct finding target_probe(void);

#endif /* CTL_H */
