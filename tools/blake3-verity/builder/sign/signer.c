// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Signing a root hash so that the kernel accepts it.  A key file, a token and a signature
 * made elsewhere each give a bare RSA or ECDSA signature, which is then wrapped in PKCS#7.
 */
/* This comes first, or cms.h leaves out its calls for PEM. */
#include <openssl/pem.h>
#include <openssl/cms.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/ui.h>

#include "../../image/image.h"
#include "sign.h"

#define TOKEN_SCHEME	"pkcs11:"
#define KERNEL_KEYS	"use RSA of 2048, 3072 or 4096 bits, or ECDSA on P-256 or P-384"

static struct signing options;
static struct stack_st_X509 *certs;
static EVP_PKEY *key;
/* Whether the key's file has asked for a passphrase. */
static bool asked;

/* The first line of --sign-pass-file.  It is read only once, since it may be a pipe. */
static const char *stored_passphrase(void)
{
	static char text[4096], *line;
	ssize_t len;

	if (line || !options.pass_file)
		return line;
	len = read_small_file(options.pass_file, text, sizeof(text));
	if (len < 0)
		die(EXIT_PARAMS, len, "cannot read a passphrase from %s", options.pass_file);
	if (strlen(text) < (size_t)len && !strchr(text, '\n'))
		die(EXIT_PARAMS, 0, "%s has NUL bytes: if it is UTF-16, save it as UTF-8",
		    options.pass_file);
	line = skip_bom(text);
	line[strcspn(line, "\r\n")] = '\0';
	return line;
}

/* A pem_password_cb.  It serves tokens too. */
static int get_passphrase(char *buf, int size, int writing, void *unused)
{
	const char *stored = stored_passphrase();
	FILE *terminal;

	asked = true;
	if (stored)
		return MIN(snprintf(buf, size, "%s", stored), size - 1);
	terminal = fopen("/dev/tty", "r");
	if (!terminal)
		die(EXIT_PARAMS, 0,
		    "the key needs a passphrase or PIN, and there is no terminal: give --sign-pass-file");
	fclose(terminal);
	return EVP_read_pw_string(buf, size, "Passphrase or PIN of the key: ", 0) ? -1 :
	       (int)strlen(buf);
}

static bool is_among(int value, const int *list, size_t count)
{
	while (count && list[count - 1] != value)
		count--;
	return count;
}

static void check_curve(X509 *cert)
{
	static const int curves[] = {
		NID_X9_62_prime192v1, NID_X9_62_prime256v1, NID_secp384r1, NID_secp521r1,
	};
	EVP_PKEY *public = X509_get0_pubkey(cert);
	char curve[64] = "no name";
	int spelled_out = 0;

	EVP_PKEY_get_group_name(public, curve, sizeof(curve), NULL);
	if (!is_among(OBJ_txt2nid(curve), curves, countof(curves)))
		die(EXIT_PARAMS, 0, "Linux lacks the curve of %s, which is %s: " KERNEL_KEYS,
		    options.cert, curve);
	EVP_PKEY_get_int_param(public, OSSL_PKEY_PARAM_EC_DECODED_FROM_EXPLICIT_PARAMS,
			       &spelled_out);
	if (spelled_out || *X509_get0_pubkey_bitstr(cert)->data != POINT_CONVERSION_UNCOMPRESSED)
		die(EXIT_PARAMS, 0,
		    "Linux cannot read the key in %s: convert it with 'openssl ec -param_enc named_curve -conv_form uncompressed', and make the certificate again",
		    options.cert);
}

/* Refuse a certificate that the kernel could not load, or whose signatures it could not check. */
static void check_cert(X509 *cert)
{
	static const int rsa_bytes[] = { 64, 128, 192, 256, 384, 512 };
	static const int issuer_keys[] = { NID_rsaEncryption, NID_X9_62_id_ecPublicKey };
	EVP_PKEY *public = X509_get0_pubkey(cert);
	int issuer_key = NID_undef, issuer_hash = NID_undef;

	if (public && EVP_PKEY_is_a(public, "EC"))
		check_curve(cert);
	else if (!public || !EVP_PKEY_is_a(public, "RSA"))
		die(EXIT_PARAMS, 0, "%s holds no RSA or ECDSA key: " KERNEL_KEYS, options.cert);
	else if (!is_among(EVP_PKEY_get_size(public), rsa_bytes, countof(rsa_bytes)))
		die(EXIT_PARAMS, 0, "Linux takes no RSA key of %d bits, as in %s: " KERNEL_KEYS,
		    EVP_PKEY_get_bits(public), options.cert);

	OBJ_find_sigid_algs(X509_get_signature_nid(cert), &issuer_hash, &issuer_key);
	if (!is_among(issuer_key, issuer_keys, countof(issuer_keys)) || issuer_hash == NID_md5)
		die(EXIT_PARAMS, 0,
		    "Linux cannot load %s, which was issued with %s: issue it with SHA-256 and RSA (PKCS#1 v1.5) or ECDSA",
		    options.cert, OBJ_nid2ln(X509_get_signature_nid(cert)));
}

/* Whether OpenSSL's @error means that it lacks a cipher or a hash, or the memory for scrypt. */
static bool lacks_algorithm(unsigned long error)
{
	static const int reasons[] = {
		ERR_R_UNSUPPORTED, EVP_R_UNKNOWN_PBE_ALGORITHM, EVP_R_UNKNOWN_CIPHER,
		EVP_R_UNKNOWN_DIGEST, EVP_R_UNSUPPORTED_CIPHER, EVP_R_UNSUPPORTED_PRF,
		EVP_R_UNSUPPORTED_KEY_DERIVATION_FUNCTION, EVP_R_MEMORY_LIMIT_EXCEEDED,
	};
	int library = ERR_GET_LIB(error), reason = ERR_GET_REASON(error);

	return (library == ERR_LIB_EVP && is_among(reason, reasons, countof(reasons))) ||
	       (library == ERR_LIB_PEM && reason == PEM_R_UNSUPPORTED_ENCRYPTION) ||
	       (library == ERR_LIB_PKCS12 && reason == PKCS12_R_UNKNOWN_DIGEST_ALGORITHM);
}

/* OpenSSL's last error blames the passphrase even if an earlier one has the true cause. */
static _Noreturn void refuse_file(const char *what, const char *path, bool encrypted)
{
	const char *why = openssl_reason();
	unsigned long last = ERR_peek_last_error();

	if ((encrypted && last) || ERR_GET_REASON(last) == OSSL_STORE_R_ERROR_VERIFYING_PKCS12_MAC)
		why = "the passphrase is wrong or in another encoding, or the file is damaged";
	else if (ERR_GET_LIB(last) == ERR_LIB_PKCS12)
		why = "it is PKCS#12 without a MAC: convert it with 'openssl pkcs12 -nomacver'";
	for (unsigned long error; (error = ERR_get_error());)
		if (lacks_algorithm(error))
			why = "OpenSSL lacks the algorithm that protects it: use AES and PBKDF2";
	die(EXIT_PARAMS, 0, "cannot read %s in PEM, DER or PKCS#12 from %s: %s", what, path, why);
}

static void load_key(const UI_METHOD *ui)
{
	OSSL_STORE_INFO *info;
	OSSL_STORE_CTX *store;

	asked = false;
	ERR_clear_error();
	store = OSSL_STORE_open(options.key, ui, NULL, NULL, NULL);
	info = store_next(store, OSSL_STORE_INFO_PKEY);
	if (!info)
		refuse_file("a private key", options.key, asked);
	key = OSSL_STORE_INFO_get1_PKEY(info);
	OSSL_STORE_INFO_free(info);
	OSSL_STORE_close(store);

	for (int i = sk_X509_num(certs); i--;)
		if (!X509_check_private_key(sk_X509_value(certs, i), key))
			X509_free(sk_X509_delete(certs, i));
	if (!sk_X509_num(certs))
		die(EXIT_PARAMS, 0, "%s is not the certificate of the key in %s", options.cert,
		    options.key);
}

void signer_load(struct signing signing)
{
	UI_METHOD *ui = UI_UTIL_wrap_read_pem_callback(get_passphrase, 0);
	OSSL_PROVIDER *legacy = NULL;

	/* Older programs protect keys with RC2 or DES, which only that provider has. */
	if (OSSL_PROVIDER_available(NULL, "default"))
		legacy = OSSL_PROVIDER_load(NULL, "legacy");
	ERR_clear_error();
	options = signing;
	certs = sk_X509_new_null();
	if (begins_with(options.cert, TOKEN_SCHEME))
		sk_X509_push(certs, token_cert(options.cert, get_passphrase));
	else if (!certs_load(certs, options.cert, ui))
		refuse_file("a certificate", options.cert, false);

	if (options.key && begins_with(options.key, TOKEN_SCHEME))
		token_open(options.key, get_passphrase);
	else if (options.key)
		load_key(ui);
	if (sk_X509_num(certs) == 1)
		check_cert(sk_X509_value(certs, 0));
	if (legacy)
		OSSL_PROVIDER_unload(legacy);
	UI_destroy_method(ui);
}

/*
 * Replace the bare @signature by the shortest PKCS#7 that holds it, since that goes into
 * a kernel command line.  Signed attributes would also make a build depend on the time.
 */
static void wrap(struct signature *signature, X509 *cert, const EVP_MD *hash)
{
	PKCS7 *pkcs7 = PKCS7_new();
	PKCS7_SIGNER_INFO *signer = NULL;

	if (pkcs7 && PKCS7_set_type(pkcs7, NID_pkcs7_signed) &&
	    PKCS7_content_new(pkcs7, NID_pkcs7_data) && PKCS7_set_detached(pkcs7, 1))
		signer = PKCS7_add_signature(pkcs7, cert, X509_get0_pubkey(cert), hash);
	if (!signer || !ASN1_STRING_set(signer->enc_digest, signature->der, signature->size) ||
	    i2d_PKCS7(pkcs7, NULL) > MAX_SIGNATURE)
		die(EXIT_PARAMS, 0, "cannot make a PKCS#7 signature with %s", options.cert);
	signature->size = i2d_PKCS7(pkcs7, &(u8 *){ signature->der });
	PKCS7_free(pkcs7);
}

/* If @signature is PKCS#7 in DER or PEM, make it bare.  Return its hash. */
static const EVP_MD *unwrap(struct signature *signature, const char *name)
{
	static const int hashes[] = { NID_sha256, NID_sha384, NID_sha512 };
	BIO *pem = BIO_new_mem_buf(signature->der, signature->size);
	CMS_ContentInfo *cms = d2i_CMS_ContentInfo(NULL, &(const u8 *){ signature->der },
						   signature->size) ?:
			       PEM_read_bio_CMS(pem, NULL, NULL, NULL);
	CMS_SignerInfo *signer;
	ASN1_STRING *bare;
	X509_ALGOR *hash;
	int nid;

	BIO_free(pem);
	if (!cms)
		return EVP_sha256();
	if (sk_CMS_SignerInfo_num(CMS_get0_SignerInfos(cms)) != 1)
		die(EXIT_PARAMS, 0, "%s must have exactly one signer", name);
	signer = sk_CMS_SignerInfo_value(CMS_get0_SignerInfos(cms), 0);
	CMS_SignerInfo_get0_algs(signer, NULL, NULL, &hash, NULL);
	nid = OBJ_obj2nid(hash->algorithm);
	if (CMS_signed_get_attr_count(signer) >= 0 || !is_among(nid, hashes, countof(hashes)))
		die(EXIT_PARAMS, 0,
		    "%s must use SHA-2 and have no signed attributes: give 'openssl cms' the options -noattr -md sha256",
		    name);
	bare = CMS_SignerInfo_get0_signature(signer);
	signature->size = ASN1_STRING_length(bare);
	memcpy(signature->der, ASN1_STRING_get0_data(bare), signature->size);
	CMS_ContentInfo_free(cms);
	return EVP_get_digestbynid(nid);
}

static bool verifies(const struct signature *bare, const char *text, X509 *cert, const EVP_MD *hash)
{
	EVP_MD_CTX *ctx = EVP_MD_CTX_new();
	bool good = EVP_DigestVerifyInit(ctx, NULL, hash, NULL, X509_get0_pubkey(cert)) == 1 &&
		    EVP_DigestVerify(ctx, bare->der, bare->size, (u8 *)text, strlen(text)) == 1;

	EVP_MD_CTX_free(ctx);
	return good;
}

static void sign_with_file(struct signature *bare, const char *text)
{
	EVP_MD_CTX *ctx = EVP_MD_CTX_new();

	bare->size = MAX_SIGNATURE;
	if (EVP_DigestSignInit(ctx, NULL, EVP_sha256(), NULL, key) != 1 ||
	    EVP_DigestSign(ctx, bare->der, &bare->size, (const u8 *)text, strlen(text)) != 1)
		die(EXIT_PARAMS, 0, "cannot sign with %s: %s", options.key, openssl_reason());
	EVP_MD_CTX_free(ctx);
}

void signer_sign(struct image *img)
{
	struct signature *signature = &img->signature;
	const EVP_MD *hash = EVP_sha256();
	const char *text = digest_hex(img->volume.root);

	if (options.attach) {
		signature_read(signature, options.attach);
		hash = unwrap(signature, options.attach);
	} else if (key) {
		sign_with_file(signature, text);
	} else {
		signature->size = token_sign(signature->der, MAX_SIGNATURE, text);
	}

	for (int i = 0; i < sk_X509_num(certs); i++) {
		img->signer = sk_X509_value(certs, i);
		if (verifies(signature, text, img->signer, hash)) {
			check_cert(img->signer);
			wrap(signature, img->signer, hash);
			return;
		}
	}
	if (!options.attach)
		die(EXIT_PARAMS, 0, "%s is not the certificate of the key in %s", options.cert,
		    options.key);
	die(EXIT_PARAMS, 0,
	    "%s is not a signature of the root hash by %s: sign the 64 characters %s, with no newline",
	    options.attach, options.cert, text);
}
