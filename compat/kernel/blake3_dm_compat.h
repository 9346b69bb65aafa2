/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The differences between kernels that concern only the verity-blake3 target.
 *
 * checkpatch: ignore LINUX_VERSION_CODE,CONSTANT_COMPARISON,MACRO_ARG_REUSE
 */
#ifndef _BLAKE3_DM_COMPAT_H
#define _BLAKE3_DM_COMPAT_H

#include <linux/audit.h>
#include <linux/device-mapper.h>
#include <linux/dm-bufio.h>
#include <linux/kernel.h>
#include <linux/version.h>

/* hex2bin() and bin2hex() moved here in 6.4. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
#include <linux/hex.h>
#endif

/* Renamed in 6.5. */
#ifndef BLK_OPEN_READ
#define BLK_OPEN_READ	FMODE_READ
#endif

/* The flag is in every 6.18, and leaving it out warns in 7.3. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 18, 0)
#define VERITY_WQ_PERCPU	WQ_PERCPU
#else
#define VERITY_WQ_PERCPU	0
#endif

/* Before 6.9, dm-bufio cannot be given a priority, and softirqs run no work items. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
#define VERITY_SOFTIRQ_WQ	system_bh_wq
#else
#define VERITY_SOFTIRQ_WQ	NULL
#define dm_bufio_read_with_ioprio(c, block, bp, ioprio)		dm_bufio_read(c, block, bp)
#define dm_bufio_prefetch_with_ioprio(c, block, n, ioprio)	dm_bufio_prefetch(c, block, n)
#endif

/*
 * This came in 6.5, and later in 6.1.y, so Kbuild looks for it.  Without it, a
 * buffer that is still being read cannot be waited for.
 */
#ifndef VERITY_HAS_BUFIO_RESET
#define dm_bufio_client_reset(c)	dm_bufio_forget_buffers(c, 0, dm_bufio_get_device_size(c))
#endif

/* Where the kernel's own target changed what users see, ours follows it. */
#define VERITY_WANTS_ALIGNED_BUFFERS	(LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0))
#define VERITY_STATUS_HAS_FEC_COUNT	(LINUX_VERSION_CODE >= KERNEL_VERSION(6, 19, 0))

/* Security modules learn a device's root hash since 6.12. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#define VERITY_HAS_LSM_HOOK
#endif

/* dm-verity has had a keyring of its own since 7.0. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(7, 0, 0) && defined(CONFIG_DM_VERITY_VERIFY_ROOTHASH_SIG)
#define VERITY_HAS_KEYRING
#endif

/* The option that adds this function has no effect unless the library is there too. */
#if IS_ENABLED(CONFIG_REED_SOLOMON) && defined(CONFIG_REED_SOLOMON_DEC8)
#define VERITY_HAS_DECODE_RS8	1
#else
#define VERITY_HAS_DECODE_RS8	0
#endif

/* User-Mode Linux is a process, whose registers the host looks after. */
#ifdef CONFIG_UML
#define verity_may_use_simd()	true
#else
#include <asm/simd.h>
#define verity_may_use_simd()	may_use_simd()
#endif

/* These are exported, but their header is not among those that modules get. */
#ifdef CONFIG_DM_AUDIT
void dm_audit_log_ti(int type, const char *prefix, const char *op, struct dm_target *ti, int ok);
void dm_audit_log_bio(const char *prefix, const char *op, struct bio *bio, sector_t block, int ok);
#else
#define dm_audit_log_ti(type, prefix, op, ti, ok)	do { } while (0)
#define dm_audit_log_bio(prefix, op, bio, block, ok)	do { } while (0)
#endif

#endif /* _BLAKE3_DM_COMPAT_H */
