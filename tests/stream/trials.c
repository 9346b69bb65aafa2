// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* stream-trials EFFORT: run every check on this machine, and name those that pass. */
#include <stdio.h>
#include <stdlib.h>

#include "trials.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	for (size_t i = 0; i < ARRAY_SIZE(stream_checks); i++) {
		if (stream_checks[i].run(atoi(argv[1]))) {
			fprintf(stderr, "%s: %s\n", stream_checks[i].name, fault);
			return 1;
		}
		puts(stream_checks[i].name);
	}
	return 0;
}
