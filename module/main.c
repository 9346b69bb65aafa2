// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Loading: choose a backend, test it, and only then offer it to the crypto API.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/printk.h>

#include "lib/backend.h"
#include "module/module.h"

/* The backend asked for, and once we are loaded, the one in use. */
static char blake3_backend_param[32];
module_param_string(backend, blake3_backend_param, sizeof(blake3_backend_param), 0444);
MODULE_PARM_DESC(backend,
		 "generic, sse2, sse41, avx2, avx512, neon, arm or rvv (default: the fastest)");

static void __init blake3_report_bad_backend(void)
{
	const struct blake3_backend *backend;
	unsigned int i, len = 0;
	char usable[128];

	for (i = 0; (backend = blake3_usable_backend(i)); i++)
		len += scnprintf(usable + len, sizeof(usable) - len, " %s", backend->id);
	pr_err("backend \"%s\" cannot run here; leave backend= out, or use one of:%s\n",
	       blake3_backend_param, usable);
}

static int __init blake3_start(void)
{
	int err;

	err = blake3_select_backend(blake3_backend_param);
	if (err) {
		blake3_report_bad_backend();
		return err;
	}

	err = blake3_selftest();
	if (err) {
		pr_err("self-test of backend %s failed (%d); try backend=generic, and report this\n",
		       blake3_active->id, err);
		/* If we are built in, the C API stays callable. */
		blake3_select_backend("generic");
		return err;
	}

	strscpy(blake3_backend_param, blake3_backend(), sizeof(blake3_backend_param));
	pr_info("using backend %s\n", blake3_active->id);
	return BLAKE3_WITH_SHASH ? blake3_register_shashes() : 0;
}

static int __init blake3_mod_init(void)
{
	int err = blake3_arch_init() ?: blake3_start();

	/* If we are built in, a caller may be using a backend even after an error. */
	if (err && __is_defined(MODULE))
		blake3_arch_exit();
	return err;
}
module_init(blake3_mod_init);

static void __exit blake3_mod_exit(void)
{
	if (BLAKE3_WITH_SHASH)
		blake3_unregister_shashes();
	blake3_arch_exit();
}
module_exit(blake3_mod_exit);

MODULE_DESCRIPTION("BLAKE3 hash, keyed hash and key derivation");
MODULE_LICENSE("Dual MIT/GPL");
#ifdef BLAKE3_KMOD_VERSION
MODULE_VERSION(BLAKE3_KMOD_VERSION);
#endif
