// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes AF_ALG lose a message half-way, and prints what each call says after that. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define LONG		(256 << 10)
/* One more than a tfm has slots for. */
#define STREAMS		1025

static char *zeros;
static int tfm;

static void report(const char *call, ssize_t result)
{
	printf("%s %s\n", call, result < 0 ? strerrorname_np(errno) : "ok");
}

static void report_read(int op)
{
	unsigned char digest[32];
	ssize_t n = read(op, digest, sizeof(digest));

	report("read", n);
	for (ssize_t i = 0; i < n; i++)
		printf("%02x%s", digest[i], i == n - 1 ? "\n" : "");
}

static int start(size_t len)
{
	int op = accept(tfm, NULL, NULL);

	if (op < 0 || send(op, zeros, len, MSG_MORE) != (ssize_t)len)
		err(1, "starting a message");
	return op;
}

static void carry_on(int op)
{
	report("send", send(op, zeros, 1, MSG_MORE));
	report("send", send(op, zeros, 1, 0));
	report("accept", accept(op, NULL, NULL));
	report_read(op);
	report("send", send(op, "abc", 3, 0));
	report_read(op);
}

int main(int argc, char **argv)
{
	struct sockaddr_alg address = { AF_ALG, "hash", .salg_name = "blake3" };
	struct rlimit files = { 2 * STREAMS, 2 * STREAMS };
	int op;

	zeros = mmap(NULL, 2 * LONG, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	tfm = socket(AF_ALG, SOCK_SEQPACKET, 0);
	if (argc != 2 || munmap(zeros + LONG, LONG) || setrlimit(RLIMIT_NOFILE, &files) ||
	    bind(tfm, (void *)&address, sizeof(address)))
		err(1, "setting up");

	if (!strcmp(argv[1], "driver")) {
		op = start(LONG);
		for (int i = 1; i < STREAMS; i++)
			start(LONG);
		report("send", send(op, zeros, 1, MSG_MORE));
		carry_on(op);
	} else if (!strcmp(argv[1], "fault")) {
		op = start(1);
		report("send", send(op, zeros, 2 * LONG, MSG_MORE));
		carry_on(op);
	} else {
		op = accept(tfm, NULL, NULL);
		report("send", send(op, zeros, 2 * LONG, 0));
		report_read(op);
		report("send", send(op, zeros, 2 * LONG, 0));
		report("send", send(op, "abc", 3, 0));
		report_read(op);
	}
	return 0;
}
