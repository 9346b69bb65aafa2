// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * lost_message update|finup|fault|first|none
 *
 * Makes AF_ALG lose a message half-way, and prints what each call says after
 * that.  The first two causes need the hash in failing_hash/.  "none" loses
 * nothing, and only reads from a new socket.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* AF_ALG hashes 16 pages at a time, so this takes it several steps. */
#define LONG		(256 << 10)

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
	int op;

	zeros = mmap(NULL, 2 * LONG, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	tfm = socket(AF_ALG, SOCK_SEQPACKET, 0);
	if (argc != 2 || munmap(zeros + LONG, LONG))
		err(1, "setting up");
	if (!strcmp(argv[1], "update") || !strcmp(argv[1], "finup")) {
		strcpy((char *)address.salg_name, "failing");
		zeros[LONG - 1] = '!';
	}
	if (bind(tfm, (void *)&address, sizeof(address)))
		err(1, "binding");

	if (!strcmp(argv[1], "update")) {
		op = start(1);
		report("send", send(op, zeros, LONG, MSG_MORE));
		carry_on(op);
	} else if (!strcmp(argv[1], "finup")) {
		op = start(1);
		report("send", send(op, zeros, LONG, 0));
		carry_on(op);
	} else if (!strcmp(argv[1], "fault")) {
		op = start(1);
		report("send", send(op, zeros, 2 * LONG, MSG_MORE));
		carry_on(op);
	} else if (!strcmp(argv[1], "none")) {
		report_read(accept(tfm, NULL, NULL));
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
