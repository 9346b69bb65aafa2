// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Our target serves every volume that it can.  The choice is made before a table is
 * loaded, so a table that one target has refused is never offered to the other.
 */
#include <sys/sysinfo.h>

#include "map.h"

#define SECURITYFS	"/sys/kernel/security"

/* The minor version of our target.  It is one less if the kernel has no Reed-Solomon library. */
#define WITH_PARITY	2

/* LoadPin's list of trusted root hashes applies to the stock target alone. */
static bool loadpin_may_need_device(void)
{
	char enforce[16];

	if (read_small_file("/proc/sys/kernel/loadpin/enforce", enforce, sizeof(enforce)) <= 0 ||
	    *enforce == '0')
		return false;
	/* Until securityfs is mounted, we cannot see whether LoadPin has such a list. */
	return access(SECURITYFS "/lsm", F_OK) || !access(SECURITYFS "/loadpin/dm-verity", F_OK);
}

/* For format 0, some kernels hash the wrong page if the reader's buffer is in high memory. */
bool stock_is_unsafe(bool format_0)
{
	struct sysinfo info;

	return format_0 && (sysinfo(&info) || info.totalhigh);
}

/* Return why only the stock target can serve such a volume, or NULL if ours should. */
const char *why_stock(bool format_0, bool parity)
{
	int minor;

	if (loadpin_may_need_device() && !stock_is_unsafe(format_0))
		return "LoadPin trusts no other target";
	minor = batching_minor_version();
	if (minor < 0)
		return "the module dm-" BATCHING_TARGET " cannot be loaded";
	if (minor < WITH_PARITY - !parity)
		return "the loaded dm-" BATCHING_TARGET " is too old, or has no error correction";
	return NULL;
}

const char *target_for_open(bool format_0, bool parity)
{
	const char *reason = why_stock(format_0, parity);

	if (!reason)
		return BATCHING_TARGET;
	if (stock_is_unsafe(format_0))
		die(EXIT_PARAMS, 0,
		    "%s, and with high memory the target verity can accept changed blocks of format 0: install the current module, or use --format=1",
		    reason);
	complain(0, "using the slower target " STOCK_TARGET ", because %s", reason);
	return STOCK_TARGET;
}

/* The table may be for a machine that lacks our target, but it may also be for this one. */
const char *target_for_table(bool format_0, bool dm_mod_create)
{
	if (!stock_is_unsafe(format_0))
		return STOCK_TARGET;
	if (dm_mod_create)
		die(EXIT_PARAMS, 0,
		    "with high memory, the only target of --dm-mod-create can accept changed blocks of format 0: use --format=1");
	return BATCHING_TARGET;
}
