// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * checks NAME [PERCENT [SEED]]: run one check, or "all", on every backend.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/backend.h"
#include "harness.h"

static struct {
	const char *name;
	void (*run)(void);
} checks[64];
static unsigned int nchecks;

void register_check(const char *name, void (*run)(void))
{
	expect(nchecks < ARRAY_SIZE(checks));
	checks[nchecks].name = name;
	checks[nchecks++].run = run;
}

static void report_fault(int number)
{
	fail("signal %d", number);
}

int main(int argc, char *argv[])
{
	bool found = false;

	if (argc > 2)
		effort_percent = strtoul(argv[2], NULL, 0);
#ifndef __SANITIZE_ADDRESS__
	signal(SIGSEGV, report_fault);
#endif
	signal(SIGILL, report_fault);

	for (unsigned int i = 0; argc > 1 && i < nchecks; i++) {
		if (strcmp(argv[1], checks[i].name) && strcmp(argv[1], "all"))
			continue;
		seed(argc > 3 ? strtoull(argv[3], NULL, 0) : 1);
		checks[i].run();
		found = true;
	}
	if (!found) {
		fputs("usage: checks NAME [PERCENT [SEED]], NAME being all or one of:\n", stderr);
		for (unsigned int i = 0; i < nchecks; i++)
			fprintf(stderr, "  %s\n", checks[i].name);
		return 2;
	}

	for (unsigned int i = 0; blake3_usable_backend(i); i++)
		printf("%s\n", blake3_usable_backend(i)->id);
	return 0;
}
