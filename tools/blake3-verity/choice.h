/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which of the two targets should serve a volume in the running kernel. */
#ifndef CHOICE_H
#define CHOICE_H

#include <stdbool.h>

/* What a volume asks of its target. */
struct needs {
	bool format_0, parity, tasklets, signature;
};

/* Return why only the stock target can serve the volume, or NULL if ours should. */
const char *why_stock(const struct needs *needs);
bool stock_is_unsafe(const struct needs *needs);

/* mapper.c.  Return -1 if the kernel lacks our target, and cannot load it. */
int batching_minor_version(void);

#endif /* CHOICE_H */
