// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives LoadPin the list of trusted root hashes that is on standard input. */
#include <err.h>
#include <fcntl.h>
#include <linux/loadpin.h>
#include <sys/ioctl.h>

int main(void)
{
	int fd = open("/sys/kernel/security/loadpin/dm-verity", O_RDWR);
	unsigned int list = 0;

	if (fd < 0 || ioctl(fd, LOADPIN_IOC_SET_TRUSTED_VERITY_DIGESTS, &list))
		err(1, "LoadPin");
	return 0;
}
