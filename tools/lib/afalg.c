// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hashing through AF_ALG, and the reasons why it may not work. */
#include <linux/if_alg.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "afalg.h"

/*
 * After a short send the kernel silently starts the hash again.  Below 32 KiB,
 * libkcapi sends once and reports a short count; from there on it would retry.
 */
#define MAX_SEND	(28 * KiB)

int afalg_open(struct kcapi_handle **hash, const char *name, const void *key, size_t key_len)
{
	int err = kcapi_md_init(hash, name, 0);

	if (err) {
		*hash = NULL;
		return err;
	}
	return key ? kcapi_md_setkey(*hash, key, key_len) : 0;
}

int afalg_update(struct kcapi_handle *hash, const u8 *in, size_t len)
{
	for (size_t at = 0; at < len; at += MAX_SEND) {
		/* libkcapi passes on send()'s -1 as it is. */
		ssize_t err = kcapi_md_update(hash, in + at, MIN(len - at, MAX_SEND));

		if (err < 0)
			return err == -1 ? -errno : err;
	}
	return 0;
}

int afalg_final(struct kcapi_handle *hash, u8 out[BLAKE3_HASH_SIZE])
{
	ssize_t len = kcapi_md_final(hash, out, BLAKE3_HASH_SIZE);

	return len < 0 ? len : len == BLAKE3_HASH_SIZE ? 0 : -EIO;
}

char *kernel_driver(const char *name)
{
	char line[512], entry[128] = "", driver[128] = "", *best = NULL;
	FILE *list = fopen("/proc/crypto", "r");
	int priority, highest = INT_MIN;

	while (list && fgets(line, sizeof(line), list)) {
		if (sscanf(line, "name : %127s", entry) == 1 ||
		    sscanf(line, "driver : %127s", driver) == 1)
			continue;
		if (sscanf(line, "priority : %d", &priority) == 1 && priority > highest &&
		    !strcmp(entry, name)) {
			free(best);
			best = xasprintf("%s", driver);
			highest = priority;
		}
	}
	if (list)
		fclose(list);
	return best;
}

/* Return 0, or the errno value of the failure. */
static int try_bind(const char *name)
{
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int fd = socket(AF_ALG, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), err;

	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", name);
	err = fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) ? errno : 0;
	if (fd >= 0)
		close(fd);
	return err;
}

/* At level 1, the kernel has a list of algorithms, to which our patch adds blake3 for root. */
static struct finding judge_restriction(char level, bool tried)
{
	if (level == '1' && !tried)
		return (struct finding){
			"untested", "crypto.af_alg_restrict is set, and blake3 is not there to try",
			"load the module, then run 'blake3ctl status'", NULL,
		};
	return (struct finding){
		"restricted", "the sysctl crypto.af_alg_restrict keeps blake3 from AF_ALG",
		level == '1' && geteuid() ?
		"try as root, which a patched kernel allows; or sysctl crypto.af_alg_restrict=0" :
		"sysctl crypto.af_alg_restrict=0",
		"every user can then reach every kernel algorithm, a wider attack surface",
	};
}

struct finding afalg_probe(const char *name)
{
	static const struct finding reachable = { "ok", "open to programs", NULL, NULL };
	__autofree char *driver = kernel_driver(name);
	char level[16];
	int err;

	if (driver && !try_bind(name))
		return reachable;

	/* Any kernel with a crypto API has this one. */
	err = try_bind("sha256");
	/* The sysctl exists only once a socket has brought af_alg in. */
	if (read_small_file("/proc/sys/crypto/af_alg_restrict", level, sizeof(level)) > 0 &&
	    *level != '0')
		return judge_restriction(*level, driver);
	if (err == EPERM || err == EACCES)
		return (struct finding){
			"denied", "a sandbox or a security policy forbids AF_ALG",
			"run outside the container or sandbox, or allow AF_ALG in it", NULL,
		};
	if (err)
		return (struct finding){
			"missing", "AF_ALG hashing (CONFIG_CRYPTO_USER_API_HASH) is not available",
			"modprobe algif_hash, or use a kernel that has it", NULL,
		};
	return reachable;
}

struct finding crypto_user_probe(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_CRYPTO);

	if (fd < 0)
		return (struct finding){
			"missing", "CONFIG_CRYPTO_USER, which libkcapi needs, is not available",
			"modprobe crypto_user, or use a kernel that has it", NULL,
		};
	close(fd);
	return (struct finding){ "ok", "present, for libkcapi", NULL, NULL };
}

struct kcapi_handle *afalg_require(const char *name, const void *key, size_t key_len)
{
	struct kcapi_handle *hash;
	struct finding why;
	int err;

	kcapi_set_verbosity(KCAPI_LOG_NONE);
	err = afalg_open(&hash, name, key, key_len);
	if (!err)
		return hash;
	if (hash)
		die(1, err, "the kernel's %s refused the key or context", name);

	why = afalg_probe(name);
	if (!why.fix)
		why = crypto_user_probe();
	if (!why.fix)
		die(1, 0, "the kernel has no %s: 'blake3ctl status' says why, and what to type",
		    name);
	complain(0, "%s", why.detail);
	complain(0, "fix: %s", why.fix);
	if (why.cost)
		complain(0, "cost: %s", why.cost);
	exit(1);
}
