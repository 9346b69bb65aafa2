// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* status: does BLAKE3 work here, and if not, what would make it. */
#include <sys/utsname.h>

#include "ctl.h"

/* Long enough for the widest backend, and for a stream to outgrow its descriptor. */
#define TRIAL_SIZE	(300 * KiB + 1)

enum { MODULE, TARGET, AF_ALG_ACCESS, CRYPTO_USER, TRIAL, NR_CHECKS };

static const char *const keys[NR_CHECKS] = { "module", "target", "af_alg", "crypto_user", "trial" };

static struct finding try_hash(void)
{
	static u8 message[TRIAL_SIZE], ours[BLAKE3_HASH_SIZE], theirs[BLAKE3_HASH_SIZE];
	struct kcapi_handle *hash;
	int err;

	for (size_t i = 0; i < TRIAL_SIZE; i++)
		message[i] = i % 251;
	blake3(message, TRIAL_SIZE, ours);
	err = afalg_open(&hash, "blake3", NULL, 0) ?: afalg_update(hash, message, TRIAL_SIZE) ?:
	      afalg_final(hash, theirs);
	if (hash)
		kcapi_md_destroy(hash);

	if (err)
		return (struct finding){
			"failed", xasprintf("hashing through AF_ALG failed: %s", strerror(-err)),
			"look in dmesg for the reason", NULL,
		};
	if (memcmp(ours, theirs, sizeof(ours)))
		return (struct finding){
			"wrong-digest", "the kernel and libkblake3 disagree on a digest",
			"trust neither; report it with this output and /proc/cpuinfo", NULL,
		};
	return (struct finding){ "ok", "the kernel's digest equals libkblake3's", NULL, NULL };
}

static void print_text(const struct finding *checks, const char *release, int status)
{
	printf("%-12s %s\n", "kernel:", release);
	printf("%-12s backend %s\n", "userspace:", blake3_backend());
	for (int i = 0; i < NR_CHECKS; i++) {
		printf("%s:%*s", keys[i], 12 - (int)strlen(keys[i]), "");
		put_printable(checks[i].detail, stdout);
		putchar('\n');
		if (checks[i].fix)
			printf("%-12s %s\n", "  fix:", checks[i].fix);
		if (checks[i].cost)
			printf("%-12s %s\n", "  cost:", checks[i].cost);
	}

	if (!strcmp(checks[MODULE].state, "not-loaded"))
		puts("\nBLAKE3 is installed, but not loaded yet.\n"
		     "To test it, run 'sudo modprobe blake3', and then this command again.");
	else if (!status)
		puts("\nBLAKE3 works in this kernel.");
	else if (status == EXIT_NO_AF_ALG)
		puts("\nBLAKE3 works in this kernel, for dm-verity and its other users.\n"
		     "Only 'blake3sum --kernel' and 'blake3ctl bench' need the fix for AF_ALG.");
	else
		puts("\nBLAKE3 does not work in this kernel.");
}

static void print_json(const struct finding *checks, const char *release, int status)
{
	struct json_object *all = json_object_new_object();

	json_object_object_add(all, "works", json_object_new_boolean(status != EXIT_NO_BLAKE3));
	json_add_text(all, "kernel", release);
	json_add_text(all, "backend", kernel_backend());
	json_add_text(all, "userspace_backend", blake3_backend());
	for (int i = 0; i < NR_CHECKS; i++) {
		struct json_object *check = json_object_new_object();

		json_add_text(check, "state", checks[i].state);
		json_add_text(check, "detail", checks[i].detail);
		json_add_text(check, "fix", checks[i].fix);
		json_add_text(check, "cost", checks[i].cost);
		json_object_object_add(all, keys[i], check);
	}
	json_print(all);
}

int cmd_status(bool json)
{
	struct finding checks[NR_CHECKS] = {
		[MODULE]	= module_probe(),
		[TARGET]	= target_probe(),
		[AF_ALG_ACCESS]	= afalg_probe("blake3"),
		[CRYPTO_USER]	= crypto_user_probe(),
		[TRIAL]		= { "skipped", "not run", NULL, NULL },
	};
	struct utsname system;
	int status = 0;

	if (checks[MODULE].fix) {
		status = EXIT_NO_BLAKE3;
	} else if (checks[AF_ALG_ACCESS].fix || checks[CRYPTO_USER].fix) {
		status = EXIT_NO_AF_ALG;
	} else if (!strcmp(checks[MODULE].state, "ok")) {
		/* Asking AF_ALG for a hash that is not there would load its module. */
		checks[TRIAL] = try_hash();
		status = checks[TRIAL].fix ? EXIT_NO_BLAKE3 : 0;
	}

	uname(&system);
	(json ? print_json : print_text)(checks, system.release, status);
	return status;
}
