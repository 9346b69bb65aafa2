// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* PKCS#7 signatures of the root hash, in the form that the kernel checks. */
#include <errno.h>
#include <openssl/err.h>
#include <openssl/pkcs7.h>
#include <openssl/store.h>
#include <openssl/ui.h>
#include <openssl/x509.h>

#include "verity.h"

#define INLINE_PREFIX	"base64:"

static EVP_PKEY *signer_key;
static X509 *signer_cert;

static const char *reason(void)
{
	unsigned long error = ERR_peek_last_error();

	if (ERR_SYSTEM_ERROR(error))
		return strerror(ERR_GET_REASON(error));
	return ERR_reason_error_string(error) ?: "there is none in it";
}

/* The first object of a type in a PEM or DER file, or at a URI that a provider serves. */
static OSSL_STORE_INFO *load(const char *name, int type, const char *what)
{
	OSSL_STORE_CTX *store = OSSL_STORE_open(name, UI_get_default_method(), NULL, NULL, NULL);
	OSSL_STORE_INFO *info = NULL;

	if (store && OSSL_STORE_expect(store, type))
		info = OSSL_STORE_load(store);
	if (!info || OSSL_STORE_INFO_get_type(info) != type)
		die(EXIT_PARAMS, 0, "cannot read a %s in PEM or DER from %s: %s", what, name,
		    reason());
	OSSL_STORE_close(store);
	return info;
}

static X509 *load_cert(const char *name)
{
	OSSL_STORE_INFO *info = load(name, OSSL_STORE_INFO_CERT, "certificate");
	X509 *cert = OSSL_STORE_INFO_get1_CERT(info);

	OSSL_STORE_INFO_free(info);
	return cert;
}

/* What is signed is the root hash in lower-case hex, with no newline. */
static BIO *signed_text(const u8 root[DIGEST_SIZE])
{
	static char hex[2 * DIGEST_SIZE + 1];
	BIO *text = BIO_new_mem_buf(hex_encode(hex, root, DIGEST_SIZE), 2 * DIGEST_SIZE);

	if (!text)
		die(EXIT_MEMORY, 0, "out of memory");
	return text;
}

/* The signed attributes are left out, since they hold the time. */
void signer_sign(struct signature *signature, const u8 root[DIGEST_SIZE])
{
	BIO *text = signed_text(root);
	PKCS7 *pkcs7 = PKCS7_sign(signer_cert, signer_key, NULL, text,
				  PKCS7_BINARY | PKCS7_DETACHED | PKCS7_NOCERTS | PKCS7_NOATTR);
	int size = pkcs7 ? i2d_PKCS7(pkcs7, NULL) : -1;

	if (size <= 0 || size > MAX_SIGNATURE)
		die(EXIT_PARAMS, 0, "cannot sign with this key (%s): use an RSA or ECDSA key",
		    reason());
	signature->size = i2d_PKCS7(pkcs7, &(u8 *){ signature->der });
	PKCS7_free(pkcs7);
	BIO_free(text);
}

void signer_load(const char *key, const char *cert)
{
	OSSL_STORE_INFO *info = load(key, OSSL_STORE_INFO_PKEY, "private key");

	signer_key = OSSL_STORE_INFO_get1_PKEY(info);
	OSSL_STORE_INFO_free(info);
	signer_cert = load_cert(cert);
	if (!X509_check_private_key(signer_cert, signer_key))
		die(EXIT_PARAMS, 0, "%s is not the certificate of the key in %s", cert, key);
	if (!EVP_PKEY_is_a(signer_key, "RSA") && !EVP_PKEY_is_a(signer_key, "EC"))
		die(EXIT_PARAMS, 0, "%s is of the type %s: use an RSA or ECDSA key", key,
		    EVP_PKEY_get0_type_name(signer_key));
}

/* The SHA-256 of the certificate, in hex. */
char *signer_fingerprint(void)
{
	u8 digest[EVP_MAX_MD_SIZE];
	unsigned int size;

	if (!X509_digest(signer_cert, EVP_sha256(), digest, &size))
		die(EXIT_PARAMS, 0, "cannot hash the certificate: %s", reason());
	return hex_encode(xalloc(2 * size + 1), digest, size);
}

char *signature_encode(const struct signature *signature)
{
	u8 *base64 = xalloc(4 * howmany(signature->size, 3) + 1);

	EVP_EncodeBlock(base64, signature->der, signature->size);
	return (char *)base64;
}

/* @source is a path, or the signature itself as systemd's options spell it. */
void signature_read(struct signature *signature, const char *source)
{
	ssize_t len;

	if (!strncmp(source, INLINE_PREFIX, strlen(INLINE_PREFIX))) {
		source += strlen(INLINE_PREFIX);
		if (!signature_decode(signature, source, strlen(source)))
			die(EXIT_PARAMS, 0,
			    "the signature is not base64: was the command line cut short?");
		return;
	}
	len = read_small_file(source, signature->der, sizeof(signature->der));
	if (len <= 0)
		die(EXIT_PARAMS, len ?: ENODATA, "cannot read a signature from %s", source);
	signature->size = len;
}

/* The signer must be @cert itself.  As in the kernel, its dates do not count. */
void signature_check(const struct signature *signature, const u8 root[DIGEST_SIZE],
		     const char *cert)
{
	struct stack_st_X509 *certs = sk_X509_new_null();
	BIO *text = signed_text(root);
	PKCS7 *pkcs7;

	sk_X509_push(certs, load_cert(cert));
	if (!signature->size)
		die(EXIT_PARAMS, 0,
		    "there is no signature to check: give the manifest of a signed image, or --root-hash-signature");
	pkcs7 = d2i_PKCS7(NULL, &(const u8 *){ signature->der }, signature->size);
	if (!pkcs7 || PKCS7_verify(pkcs7, certs, NULL, text, NULL, PKCS7_BINARY | PKCS7_NOINTERN |
				   PKCS7_NOVERIFY | PKCS7_NO_DUAL_CONTENT) != 1)
		die(EXIT_PARAMS, 0, "the root hash is not signed by %s: %s", cert, reason());
	PKCS7_free(pkcs7);
	BIO_free(text);
	sk_X509_pop_free(certs, X509_free);
}
