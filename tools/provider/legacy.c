// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * legacy.so, for blake3-run.  libcryptsetup reads no OpenSSL configuration and
 * loads just two providers, "default" and "legacy".  This stands in for the
 * second: it is the system's own, if there is one, with BLAKE3 added.
 */
#include <dlfcn.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <pthread.h>
#include <stdio.h>

#include "provider.h"

#define MAX_ENTRIES	64

static OSSL_provider_init_fn *real_init;
static OSSL_FUNC_provider_query_operation_fn *real_query;
static OSSL_DISPATCH functions[MAX_ENTRIES + 1];
static OSSL_ALGORITHM digests[MAX_ENTRIES + 1];

static const OSSL_ALGORITHM *query(void *provider, int operation, int *no_cache)
{
	*no_cache = 0;
	if (operation == OSSL_OP_DIGEST)
		return digests;
	return real_query ? real_query(provider, operation, no_cache) : NULL;
}

static void load_real(void)
{
	char path[PATH_MAX];
	void *module;

	snprintf(path, sizeof(path), "%s/legacy.so", OPENSSL_info(OPENSSL_INFO_MODULES_DIR));
	module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (module)
		real_init = dlsym(module, "OSSL_provider_init");
}

/* The real provider's tables are constants, so one merge serves every library context. */
static void merge(const OSSL_DISPATCH *real, void *provider)
{
	const OSSL_ALGORITHM *more = NULL;
	int n = 0, no_cache;

	functions[n++] = (OSSL_DISPATCH)DISPATCH(OSSL_FUNC_PROVIDER_QUERY_OPERATION, query);
	for (; real && real->function_id && n < MAX_ENTRIES; real++) {
		if (real->function_id == OSSL_FUNC_PROVIDER_QUERY_OPERATION)
			real_query = OSSL_FUNC_provider_query_operation(real);
		else if (real->function_id != OSSL_FUNC_PROVIDER_UNQUERY_OPERATION)
			functions[n++] = *real;
	}

	digests[0] = blake3_digests[0];
	if (real_query)
		more = real_query(provider, OSSL_OP_DIGEST, &no_cache);
	for (n = 1; more && more->algorithm_names && n < MAX_ENTRIES; n++)
		digests[n] = *more++;
}

int OSSL_provider_init(const OSSL_CORE_HANDLE *handle, const OSSL_DISPATCH *in,
		       const OSSL_DISPATCH **out, void **provider)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const OSSL_DISPATCH *real = NULL;

	pthread_once(&once, load_real);
	*provider = (void *)handle;
	/* Installed over the real one, this would call itself. */
	if (real_init == OSSL_provider_init)
		return 0;
	if (real_init && !real_init(handle, in, &real, provider))
		return 0;

	pthread_mutex_lock(&lock);
	if (!functions[0].function_id)
		merge(real, *provider);
	pthread_mutex_unlock(&lock);
	*out = functions;
	return 1;
}
