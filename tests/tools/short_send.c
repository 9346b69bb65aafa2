// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* For LD_PRELOAD: the third send() takes half its bytes, or fails if SEND_FAILS is set. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

ssize_t send(int fd, const void *buf, size_t len, int flags)
{
	static int calls;

	if (++calls != 3)
		return sendto(fd, buf, len, flags, NULL, 0);
	if (!getenv("SEND_FAILS"))
		return sendto(fd, buf, len / 2, flags, NULL, 0);
	errno = ENOMEM;
	return -1;
}
