// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An AF_ALG client that does as a script tells it; client.py writes the scripts.
 *
 * A command is a verb, a socket's number and up to four more numbers.  Messages
 * and keys are cut from an endless repetition of the file /seed.  Commands print
 * only digests and failures, each after the number of its line.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_alg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_SOCKETS	32768
#define SEED_SIZE	65521
#define NOBODY		65534

static int sockets[MAX_SOCKETS];
static unsigned int line;
/* Whether to send the rest after a short send, as most programs do. */
static bool persistent;

static const char *data(uint64_t offset, size_t len)
{
	static size_t have;
	static char *buf;
	size_t need = (len / SEED_SIZE + 2) * SEED_SIZE;

	if (need > have) {
		int fd = open("/seed", O_RDONLY);

		buf = realloc(buf, need);
		if (!buf || read(fd, buf, SEED_SIZE) != SEED_SIZE)
			err(1, "/seed");
		for (have = SEED_SIZE; have < need; have += SEED_SIZE)
			memcpy(buf + have, buf, SEED_SIZE);
		close(fd);
	}
	return buf + offset % SEED_SIZE;
}

static ssize_t by_send(int fd, const char *buf, size_t len, bool more)
{
	return send(fd, buf, len, more ? MSG_MORE : 0);
}

static ssize_t by_splice(int fd, const char *buf, size_t len, bool more)
{
	struct iovec iov = { (void *)buf, len };
	ssize_t done;
	int ends[2];

	if (pipe(ends) || vmsplice(ends[1], &iov, 1, SPLICE_F_NONBLOCK) != (ssize_t)len)
		err(1, "filling a pipe");
	done = splice(ends[0], NULL, fd, NULL, len, more ? SPLICE_F_MORE : 0);
	close(ends[0]);
	close(ends[1]);
	return done;
}

/* This always ends the message. */
static ssize_t by_sendfile(int fd, const char *buf, size_t len, bool more)
{
	int file = open(".", O_TMPFILE | O_RDWR, 0600);
	ssize_t done;

	if (more || pwrite(file, buf, len, 0) != (ssize_t)len)
		err(1, "writing a file");
	done = sendfile(fd, file, NULL, len);
	close(file);
	return done;
}

/* The arguments are offset, length, size of a piece, and whether more follows. */
static int feed(ssize_t (*route)(int, const char *, size_t, bool), int fd,
		const unsigned long long arg[4])
{
	uint64_t offset = arg[0], left = arg[1];

	do {
		size_t len = left < arg[2] ? left : arg[2];
		ssize_t done = route(fd, data(offset, len), len, len < left || arg[3]);

		if (done < 0)
			return -1;
		if ((size_t)done < len && !persistent)
			return printf("%u short\n", line);
		offset += done;
		left -= done;
	} while (left);
	return 0;
}

static int print_digest(int fd)
{
	unsigned char digest[64];
	ssize_t len = read(fd, digest, sizeof(digest));

	if (len < 0)
		return -1;
	printf("%u ", line);
	for (ssize_t i = 0; i < len; i++)
		printf("%02x", digest[i]);
	return printf("\n");
}

static int open_tfm(int *fd, const char *name)
{
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };

	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", name);
	*fd = socket(AF_ALG, SOCK_SEQPACKET, 0);
	return *fd < 0 ? -1 : bind(*fd, (struct sockaddr *)&address, sizeof(address));
}

static int execute(char *command)
{
	unsigned long long arg[4] = {};
	unsigned int index;
	char verb[16];
	int *fd, end;

	if (sscanf(command, "%15s %u %n", verb, &index, &end) != 2 || index >= MAX_SOCKETS)
		errx(1, "bad command: %s", command);
	command += end;
	fd = &sockets[index];
	if (!strcmp(verb, "open"))
		return open_tfm(fd, command);
	if (!strcmp(verb, "shell"))
		return system(command) ? -1 : 0;
	if (!strcmp(verb, "fork"))
		return fork();
	if (!strcmp(verb, "persist"))
		return persistent = true;

	for (int i = 0; i < 4; i++)
		arg[i] = strtoull(command, &command, 10);
	if (!strcmp(verb, "key"))
		return setsockopt(*fd, SOL_ALG, ALG_SET_KEY, data(arg[0], arg[1]), arg[1]);
	if (!strcmp(verb, "sndbuf"))
		return setsockopt(*fd, SOL_SOCKET, SO_SNDBUF, &(int){ arg[0] }, sizeof(int));
	if (!strcmp(verb, "accept"))
		return *fd = accept(sockets[arg[0]], NULL, NULL);
	if (!strcmp(verb, "send"))
		return feed(by_send, *fd, arg);
	if (!strcmp(verb, "splice"))
		return feed(by_splice, *fd, arg);
	if (!strcmp(verb, "sendfile"))
		return feed(by_sendfile, *fd, arg);
	if (!strcmp(verb, "read"))
		return print_digest(*fd);
	if (!strcmp(verb, "close"))
		return close(*fd);
	errx(1, "bad verb: %s", verb);
}

int main(int argc, char *argv[])
{
	const struct rlimit files = { MAX_SOCKETS + 16, MAX_SOCKETS + 16 };
	char *script = NULL, *command;
	size_t size;
	int status;

	/* Nothing that a script does takes privilege.  An argument names another user. */
	if (setrlimit(RLIMIT_NOFILE, &files) || setuid(argc > 1 ? atoi(argv[1]) : NOBODY))
		err(1, "changing user");
	/* After a fork, both processes run the rest of the script and share the output. */
	if (getdelim(&script, &size, '\0', stdin) < 0)
		err(1, "reading the script");
	setlinebuf(stdout);
	while ((command = strsep(&script, "\n")) && *command) {
		line++;
		if (execute(command) < 0)
			printf("%u %s\n", line, strerrorname_np(errno));
	}
	while (wait(&status) > 0)
		if (status)
			return 1;
	return 0;
}
