// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3.so: the OpenSSL 3 provider. */
#include <openssl/core_names.h>
#include <openssl/params.h>

#include "provider.h"

static const OSSL_ALGORITHM *query(void *provider, int operation, int *no_cache)
{
	*no_cache = 0;
	return operation == OSSL_OP_DIGEST ? blake3_digests : NULL;
}

static const OSSL_PARAM *gettable(void *provider)
{
	static const OSSL_PARAM params[] = {
		OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_NAME, NULL, 0),
		OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_VERSION, NULL, 0),
		OSSL_PARAM_int(OSSL_PROV_PARAM_STATUS, NULL),
		OSSL_PARAM_END
	};

	return params;
}

static int get(void *provider, OSSL_PARAM params[])
{
	OSSL_PARAM *name = OSSL_PARAM_locate(params, OSSL_PROV_PARAM_NAME);
	OSSL_PARAM *version = OSSL_PARAM_locate(params, OSSL_PROV_PARAM_VERSION);
	OSSL_PARAM *status = OSSL_PARAM_locate(params, OSSL_PROV_PARAM_STATUS);

	return (!name || OSSL_PARAM_set_utf8_ptr(name, "blake3-kmod provider")) &&
	       (!version || OSSL_PARAM_set_utf8_ptr(version, VERSION)) &&
	       (!status || OSSL_PARAM_set_int(status, 1));
}

int OSSL_provider_init(const OSSL_CORE_HANDLE *handle, const OSSL_DISPATCH *in,
		       const OSSL_DISPATCH **out, void **provider)
{
	static const OSSL_DISPATCH functions[] = {
		DISPATCH(OSSL_FUNC_PROVIDER_QUERY_OPERATION, query),
		DISPATCH(OSSL_FUNC_PROVIDER_GETTABLE_PARAMS, gettable),
		DISPATCH(OSSL_FUNC_PROVIDER_GET_PARAMS, get),
		{}
	};

	*out = functions;
	*provider = (void *)handle;
	return 1;
}
