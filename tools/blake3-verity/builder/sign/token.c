// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Keys and certificates in PKCS#11 tokens.  GnuTLS reaches them, through p11-kit, because
 * OpenSSL 3 needs a provider for that, and Debian 12 has none.
 */
#include <gnutls/abstract.h>
#include <gnutls/pkcs11.h>

#include "sign.h"

#define MODULE_PATH	"module-path="

static gnutls_privkey_t key;
static pem_password_cb *ask_for_pin;

static void check(int err, const char *what, const char *name)
{
	if (err == GNUTLS_E_REQUESTED_DATA_NOT_AVAILABLE)
		die(EXIT_FAILURE, 0,
		    "cannot find %s at %s: 'p11tool --list-all --login' lists what a token holds",
		    what, name);
	if (err < 0)
		die(EXIT_FAILURE, 0, "cannot use %s at %s: %s", what, name, gnutls_strerror(err));
}

/* Never try twice, since a token locks itself after a few wrong PINs. */
static int get_pin(void *unused, int attempt, const char *uri, const char *label,
		   unsigned int flags, char *pin, size_t size)
{
	char whole[PEM_BUFSIZE];

	if (attempt || ask_for_pin(whole, sizeof(whole), 0, NULL) < 0)
		return -1;
	if (strlen(whole) >= size)
		die(EXIT_FAILURE, 0,
		    "this GnuTLS asks for no PIN of over %zu bytes: name its file in the URI, with pin-source",
		    size - 1);
	memcpy(pin, whole, strlen(whole) + 1);
	return 0;
}

/* A module that p11-kit does not know can be named in the URI. */
static void prepare(const char *uri, pem_password_cb *ask)
{
	const char *module = strstr(uri, MODULE_PATH);

	ask_for_pin = ask;
	gnutls_pkcs11_set_pin_function(get_pin, NULL);
	if (module) {
		const char *value = module + strlen(MODULE_PATH);
		__autofree char *path = allocated(strndup(value, strcspn(value, "&;")));

		gnutls_pkcs11_init(GNUTLS_PKCS11_FLAG_MANUAL, NULL);
		check(gnutls_pkcs11_add_provider(path, NULL), "the module", path);
	}
}

X509 *token_cert(const char *uri, pem_password_cb *ask)
{
	gnutls_x509_crt_t stored;
	gnutls_datum_t der = {};
	X509 *cert;

	prepare(uri, ask);
	check(gnutls_x509_crt_init(&stored) ?: gnutls_x509_crt_import_url(stored, uri, 0) ?:
	      gnutls_x509_crt_export2(stored, GNUTLS_X509_FMT_DER, &der), "a certificate", uri);
	cert = d2i_X509(NULL, &(const u8 *){ der.data }, der.size);
	if (!cert)
		die(EXIT_FAILURE, 0, "the certificate at %s is malformed", uri);
	gnutls_free(der.data);
	gnutls_x509_crt_deinit(stored);
	return cert;
}

void token_open(const char *uri, pem_password_cb *ask)
{
	prepare(uri, ask);
	check(gnutls_privkey_init(&key) ?: gnutls_privkey_import_url(key, uri, 0), "a private key",
	      uri);
}

/* RSA signs as in PKCS#1 v1.5, and ECDSA gives DER, which is what PKCS#7 holds. */
size_t token_sign(u8 *signature, size_t room, const char *text)
{
	const gnutls_datum_t data = { (u8 *)text, strlen(text) };
	gnutls_datum_t result;
	int err = gnutls_privkey_sign_data(key, GNUTLS_DIG_SHA256, 0, &data, &result);

	if (err)
		die(EXIT_FAILURE, 0, "the token did not sign: %s", gnutls_strerror(err));
	room = MIN(room, result.size);
	memcpy(signature, result.data, room);
	gnutls_free(result.data);
	gnutls_privkey_deinit(key);
	return room;
}
