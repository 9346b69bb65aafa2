// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Preloaded, this makes the machine seem to have high memory, as a 32-bit one may. */
#include <sys/sysinfo.h>

int sysinfo(struct sysinfo *info)
{
	*info = (struct sysinfo){ .totalram = 2 << 20, .totalhigh = 1 << 20, .mem_unit = 1024 };
	return 0;
}
