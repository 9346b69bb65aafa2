/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The choice of a backend.
 */
#ifndef _BLAKE3_BACKEND_H
#define _BLAKE3_BACKEND_H

#include "blake3_arch.h"

extern const struct blake3_backend blake3_generic;
extern const struct blake3_backend *blake3_active;

const struct blake3_backend *blake3_usable_backend(unsigned int index);
int blake3_select_backend(const char *id);

#endif /* _BLAKE3_BACKEND_H */
