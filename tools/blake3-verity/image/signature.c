// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading keys and certificates, and checking PKCS#7 signatures of the root hash. */
#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/ui.h>

#include "image.h"

#define INLINE_PREFIX	"base64:"
#define MAX_OTHERS	1000

const char *openssl_reason(void)
{
	unsigned long error = ERR_peek_last_error();

	if (ERR_SYSTEM_ERROR(error))
		return strerror(ERR_GET_REASON(error));
	return ERR_reason_error_string(error) ?: "there is none in it";
}

/*
 * A file may hold other objects too, such as the parameters of a key's curve.  OpenSSL gives
 * NULL for some of those, as it does for an error that will never go away.
 */
OSSL_STORE_INFO *store_next(OSSL_STORE_CTX *store, int type)
{
	for (int others = 0; store && !OSSL_STORE_eof(store) && others < MAX_OTHERS; others++) {
		OSSL_STORE_INFO *info = OSSL_STORE_load(store);

		if (info && OSSL_STORE_INFO_get_type(info) == type)
			return info;
		OSSL_STORE_INFO_free(info);
	}
	return NULL;
}

/* Add every certificate in a file to @certs.  Return false if it has none. */
bool certs_load(struct stack_st_X509 *certs, const char *name, const UI_METHOD *ui)
{
	OSSL_STORE_CTX *store = OSSL_STORE_open(name, ui, NULL, NULL, NULL);
	int before = sk_X509_num(certs);
	OSSL_STORE_INFO *info;

	if (store)
		OSSL_STORE_expect(store, OSSL_STORE_INFO_CERT);
	while ((info = store_next(store, OSSL_STORE_INFO_CERT))) {
		sk_X509_push(certs, OSSL_STORE_INFO_get1_CERT(info));
		OSSL_STORE_INFO_free(info);
	}
	OSSL_STORE_close(store);
	return sk_X509_num(certs) > before;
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

	if (begins_with(source, INLINE_PREFIX)) {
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

/*
 * Return the one of @certs whose own key has signed @root, or NULL.  What is signed is the
 * root hash in lower-case hex.  As in the kernel, a certificate's dates do not count.
 */
X509 *signature_signer(const struct signature *signature, const u8 root[DIGEST_SIZE],
		       struct stack_st_X509 *certs)
{
	CMS_ContentInfo *cms = d2i_CMS_ContentInfo(NULL, &(const u8 *){ signature->der },
						   signature->size);
	BIO *text = BIO_new_mem_buf(digest_hex(root), -1);
	X509 *found = NULL;

	if (cms && text && CMS_is_detached(cms) == 1 &&
	    CMS_verify(cms, certs, NULL, text, NULL,
		       CMS_BINARY | CMS_NOINTERN | CMS_NO_SIGNER_CERT_VERIFY) == 1)
		CMS_SignerInfo_get0_algs(sk_CMS_SignerInfo_value(CMS_get0_SignerInfos(cms), 0),
					 NULL, &found, NULL, NULL);
	BIO_free(text);
	CMS_ContentInfo_free(cms);
	return found;
}
