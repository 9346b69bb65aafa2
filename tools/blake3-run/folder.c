// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * OpenSSL looks for providers in one folder only.  To add the shim without hiding the
 * others, we make a folder of symbolic links to them all:
 *
 *	blake3-run-UID/KEY/libkblake3.so.N	where our providers look for it when not installed
 *	blake3-run-UID/KEY/modules/legacy.so	the shim
 *	blake3-run-UID/KEY/modules/...		the others, and the legacy.so that the shim hides
 *
 * The command and its children may load a provider at any time, so the folder stays.
 * KEY is a hash of where the links lead, so later runs use the same folder again.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../provider/provider.h"
#include "run.h"

#define KEY_SIZE	12
#define OTHERS_WRITE	0022

static const char *library_name(void)
{
	Dl_info info;

	return dladdr(blake3_backend, &info) ? info.dli_fname : "";
}

static char *library_path(void)
{
	char *path = realpath(library_name(), NULL);

	if (!path)
		die(EXIT_OWN_FAULT, errno, "cannot find where libkblake3 is");
	return path;
}

/* Beside libkblake3, wherever that was built or installed. */
char *shim_folder(void)
{
	char *library = library_path(), *shim;

	*strrchr(library, '/') = '\0';
	shim = xasprintf("%s/blake3-kmod/legacy.so", library);
	free(library);
	if (access(shim, R_OK))
		die(EXIT_OWN_FAULT, errno, "the installation is incomplete: %s", shim);
	*strrchr(shim, '/') = '\0';
	return shim;
}

/* Code is loaded from the folder, so nobody else may be able to change the way to it. */
static bool is_safe_place(const char *path)
{
	char *rest = xasprintf("%s", path), *slash;
	struct stat st;
	bool safe;

	do {
		safe = !lstat(*rest ? rest : "/", &st) && S_ISDIR(st.st_mode) &&
		       (!st.st_uid || st.st_uid == geteuid()) &&
		       (!(st.st_mode & OTHERS_WRITE) || st.st_mode & S_ISVTX);
		slash = strrchr(rest, '/');
		if (slash)
			*slash = '\0';
	} while (safe && slash);
	free(rest);
	return safe;
}

/* Return the path of a folder of ours in @parent, or NULL.  @parent may be NULL. */
static char *own_folder(const char *parent, const char *name)
{
	char *path = parent ? xasprintf("%s/%s", parent, name) : NULL;
	struct stat st;

	/* Others may read it, because the command may change its user. */
	if (!path || (mkdir(path, 0755) ? errno != EEXIST : chmod(path, 0755)) || lstat(path, &st))
		return NULL;
	return S_ISDIR(st.st_mode) && st.st_uid == geteuid() &&
	       !(st.st_mode & OTHERS_WRITE) ? path : NULL;
}

static bool add_link(const char *folder, const char *name, const char *to_folder, const char *to)
{
	char *path = xasprintf("%s/%s", folder, name), *target = xasprintf("%s/%s", to_folder, to);
	bool done = !symlink(target, path) || errno == EEXIST;

	free(path);
	free(target);
	return done;
}

static int is_other_provider(const struct dirent *entry)
{
	return *entry->d_name != '.' && strcmp(entry->d_name, "legacy.so");
}

/* Return the folder of links that was made under @place, or NULL. */
static char *merge_at(const char *place, const char *shim, const char *source,
		      struct dirent **others, int count)
{
	char *real = place ? realpath(place, NULL) : NULL, *library = library_path();
	char *targets = xasprintf("%s\n%s", library, source), *top, *modules;
	char key[2 * KEY_SIZE + 1];
	u8 digest[BLAKE3_HASH_SIZE];

	if (!real || !is_safe_place(real))
		return NULL;
	blake3((const u8 *)targets, strlen(targets), digest);
	top = own_folder(own_folder(real, xasprintf("blake3-run-%u", geteuid())),
			 hex_encode(key, digest, KEY_SIZE));
	modules = own_folder(top, "modules");
	if (!modules)
		return NULL;
	for (int i = 0; i < count; i++)
		if (!add_link(modules, others[i]->d_name, source, others[i]->d_name))
			return NULL;
	/* Under another blake3-run, the loop has already linked the hidden legacy.so. */
	return add_link(modules, HIDDEN_LEGACY, source, "legacy.so") &&
	       add_link(modules, "legacy.so", shim, "legacy.so") &&
	       add_link(top, basename(library_name()), "", library + 1) ? modules : NULL;
}

char *merged_folder(void)
{
	const char *runtime = geteuid() ? getenv("XDG_RUNTIME_DIR") : "/run";
	const char *const places[] = { runtime, getenv("TMPDIR"), "/tmp", "/dev/shm" };
	const char *chosen = getenv("OPENSSL_MODULES");
	char *source = realpath(chosen ?: OPENSSL_info(OPENSSL_INFO_MODULES_DIR), NULL);
	char *shim = shim_folder();
	struct dirent **others;
	int count = source ? scandir(source, &others, is_other_provider, NULL) : -1;

	/* The shim finds the system's legacy.so by itself. */
	if (count < 0 || (!count && !chosen))
		return shim;
	for (size_t i = 0; i < countof(places); i++) {
		char *merged = merge_at(places[i], shim, source, others, count);

		if (merged)
			return merged;
	}
	complain(0, "warning: the providers in %s will be hidden: set TMPDIR to a folder of yours",
		 source);
	return shim;
}
