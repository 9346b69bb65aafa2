// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Whether the kernel has BLAKE3, and if not, what stands in the way. */
#include <libkmod.h>

#include "ctl.h"

const char *kernel_backend(void)
{
	static char name[32];

	if (read_small_file("/sys/module/blake3/parameters/backend", name, sizeof(name)) <= 0)
		return NULL;
	name[strcspn(name, "\n")] = '\0';
	return name;
}

static bool file_has(const char *path, const char *text)
{
	FILE *file = fopen(path, "r");
	bool found = false;
	char line[1024];

	while (file && !found && fgets(line, sizeof(line), file))
		found = strstr(line, text);
	if (file)
		fclose(file);
	return found;
}

static bool signatures_enforced(void)
{
	return file_has("/sys/module/module/parameters/sig_enforce", "Y") ||
	       file_has("/sys/kernel/security/lockdown", "[integrity]") ||
	       file_has("/sys/kernel/security/lockdown", "[confidentiality]");
}

/* A module that the kernel loads by itself needs no fix. */
static struct finding judge_loading(struct kmod_module *module)
{
	struct finding result = {
		"not-loaded", "the module is installed, and loads when it is needed", NULL, NULL,
	};

	if (file_has("/proc/sys/kernel/modules_disabled", "1")) {
		result.detail = "the module is installed, but kernel.modules_disabled is set";
		result.fix = "add blake3 to /etc/modules, and reboot";
	} else if (kmod_module_probe_insert_module(module, KMOD_PROBE_DRY_RUN |
						   KMOD_PROBE_APPLY_BLACKLIST,
						   NULL, NULL, NULL, NULL) ||
		   kmod_module_get_install_commands(module)) {
		result.detail = "the module is installed, but a rule in modprobe.d may keep it out";
		result.fix = "modprobe blake3, or remove the rule";
	}
	return result;
}

static struct finding judge_signature(struct kmod_module *module)
{
	static const char enroll[] =
		"mokutil --import /var/lib/dkms/mok.pub (or your own key), and reboot";
	struct finding result = {
		"signature-rejected", "blake3.ko is unsigned, and this kernel rejects such modules",
		"install it with DKMS, which signs it; mokutil --import /var/lib/dkms/mok.pub; reboot",
		NULL,
	};
	struct kmod_list *fields = NULL, *field;

	kmod_module_get_info(module, &fields);
	for (field = fields; field; field = kmod_list_next(fields, field)) {
		const char *signer = kmod_module_info_get_value(field);

		if (strcmp(kmod_module_info_get_key(field), "signer"))
			continue;
		/* Only root sees the kernel's keys, and not every key may vouch for modules. */
		if (geteuid() || file_has("/proc/keys", signer)) {
			result.state = "not-loaded";
			result.detail = "the module is installed, but its key may not be trusted";
			result.fix = xasprintf("modprobe blake3; if that is rejected: %s", enroll);
		} else {
			result.detail = xasprintf("blake3.ko's signer '%s' is not trusted",
						  signer);
			result.fix = enroll;
		}
	}
	kmod_module_info_free_list(fields);
	return result;
}

/* The module, if the running kernel has a file for it, or else NULL. */
static struct kmod_module *find_installed(const char *name)
{
	struct kmod_ctx *kmod = kmod_new(NULL, NULL);
	struct kmod_module *module = NULL;

	if (kmod && !kmod_module_new_from_name(kmod, name, &module) &&
	    !kmod_module_get_path(module))
		module = kmod_module_unref(module);
	/* The module has a reference of its own. */
	kmod_unref(kmod);
	return module;
}

struct finding target_probe(void)
{
	if (!access("/sys/module/dm_verity_blake3", F_OK))
		return (struct finding){ "ok", "dm-verity-blake3 is loaded", NULL, NULL };
	if (find_installed("dm-verity-blake3"))
		return (struct finding){
			"ok", "dm-verity-blake3 is installed, and loads when it is needed",
			NULL, NULL,
		};
	return (struct finding){
		"not-installed",
		"dm-verity-blake3 is not installed, so volumes open on the slower target verity",
		"dkms autoinstall, for a kernel that has CONFIG_DM_BUFIO (or CONFIG_DM_VERITY_BLAKE3=m)",
		NULL,
	};
}

struct finding module_probe(void)
{
	static const struct finding absent = {
		"not-installed", "the module is not loaded, nor installed for the running kernel",
		"dkms autoinstall && modprobe blake3 (from the sources: make install-dkms)", NULL,
	};
	__autofree char *driver = kernel_driver("blake3");
	struct kmod_module *module;

	if (driver)
		return (struct finding){
			"ok", xasprintf("loaded, backend %s", kernel_backend() ?: "unknown"),
			NULL, NULL,
		};

	if (file_has("/proc/sys/crypto/fips_enabled", "1"))
		return (struct finding){
			"fips",
			"the module refuses to load under fips=1: BLAKE3 is not a FIPS algorithm",
			"boot without fips=1, or use SHA-256 on this machine",
			"without fips=1, the machine is no longer in FIPS mode",
		};

	module = find_installed("blake3");
	if (!module)
		return absent;
	return signatures_enforced() ? judge_signature(module) : judge_loading(module);
}
