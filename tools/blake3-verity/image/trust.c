// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Whether to believe a root hash.  Whoever can change an image can change the root hash
 * that travels with it, so trust must come from elsewhere: the user gives the root hash,
 * or there is a certificate whose key has signed it.
 */
#include <ctype.h>
#include <glob.h>
#include <openssl/ui.h>

#include "image.h"

/* The folders in which systemd looks, the most important first. */
#define SYSTEM_CERTS	"/{etc,run,usr/local/lib,usr/lib}/verity.d/*.crt"

static void read_root_file(const char *path, u8 root[DIGEST_SIZE])
{
	char text[4096], *hex;
	ssize_t len = read_small_file(path, text, sizeof(text));

	if (len < 0)
		die(EXIT_PARAMS, len, "cannot read the root hash from %s", path);
	if (strlen(text) != (size_t)len)
		die(EXIT_PARAMS, 0, "%s has NUL bytes: if it is UTF-16, save it as UTF-8", path);
	hex = skip_bom(text);
	hex += strspn(hex, " \t\r\n");
	if (!hex_decode(root, hex, DIGEST_SIZE) || isalnum((u8)hex[2 * DIGEST_SIZE]))
		die(EXIT_PARAMS, 0, "%s must begin with a root hash of 64 hex digits", path);
}

/* @earlier is the file that has given a root hash already, or NULL. */
static void accept_root(struct volume *v, const u8 root[DIGEST_SIZE], const char *earlier)
{
	if (earlier && memcmp(root, v->root, DIGEST_SIZE))
		die(EXIT_PARAMS, 0, "%s holds another root hash than the one given", earlier);
	memcpy(v->root, root, DIGEST_SIZE);
}

static void read_root(struct image *img, const struct credentials *cred)
{
	const char *source = img->described_by;
	u8 given[DIGEST_SIZE];

	if (!source && !cred->root_file && !cred->root_hex)
		die_usage(EXIT_PARAMS, "give the root hash, --root-hash-file or --manifest");
	if (cred->root_file) {
		read_root_file(cred->root_file, given);
		accept_root(&img->volume, given, source);
		source = cred->root_file;
	}
	if (!cred->root_hex)
		return;
	if (!hex_decode(given, cred->root_hex, DIGEST_SIZE) || cred->root_hex[2 * DIGEST_SIZE])
		die(EXIT_PARAMS, 0, "the root hash must be 64 hex digits, not '%s'",
		    cred->root_hex);
	accept_root(&img->volume, given, source);
}

/* As for systemd, a file hides later ones of its name, even if it is a link to /dev/null. */
static struct stack_st_X509 *system_certs(void)
{
	struct stack_st_X509 *certs = sk_X509_new_null();
	glob_t found = {};

	glob(SYSTEM_CERTS, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		bool hidden = false;

		for (size_t j = 0; j < i; j++)
			hidden |= !strcmp(basename(found.gl_pathv[j]), basename(found.gl_pathv[i]));
		if (!hidden)
			certs_load(certs, found.gl_pathv[i], UI_null());
	}
	globfree(&found);
	return certs;
}

/* Return the certificate among @certs whose key has signed the image, or NULL. */
static X509 *find_signer(struct image *img, struct stack_st_X509 *certs)
{
	X509 *signer = signature_signer(image_signature(img), img->volume.root, certs);

	img->signer = img->separate.size ? NULL : signer;
	return signer;
}

static void require_signer(struct image *img, const struct words *names)
{
	struct stack_st_X509 *certs = sk_X509_new_null();

	for (size_t i = 0; i < names->count; i++)
		if (!certs_load(certs, names->words[i], NULL))
			die(EXIT_PARAMS, 0, "cannot read a certificate in PEM or DER from %s: %s",
			    names->words[i], openssl_reason());
	if (!image_signature(img))
		die(EXIT_PARAMS, 0,
		    "there is no signature to check: give the manifest of a signed image, or --root-hash-signature");
	if (!find_signer(img, certs))
		die(EXIT_PARAMS, 0,
		    "the root hash is not signed by %s%s: the image is not the signer's, or needs another certificate",
		    names->words[0], names->count > 1 ? " or any other --cert" : "");
}

/* Read the user's root hash, check the signature, and set @img->trust. */
enum trust trust_find(struct image *img, const struct credentials *cred)
{
	read_root(img, cred);
	if (cred->signature_file)
		signature_read(&img->separate, cred->signature_file);
	if (cred->certs.count) {
		require_signer(img, &cred->certs);
		img->trust = TRUST_CERT;
	} else if (cred->root_file || cred->root_hex) {
		img->trust = TRUST_ROOT_HASH;
	} else if (cred->waived) {
		img->trust = TRUST_WAIVED;
	} else if (image_signature(img) && find_signer(img, system_certs())) {
		img->trust = TRUST_CERT;
	}
	return img->trust;
}

void trust_require(struct image *img, const struct credentials *cred)
{
	if (trust_find(img, cred) == TRUST_NONE)
		die(EXIT_PARAMS, 0,
		    "nothing vouches for the root hash in %s, which %s: give %sthe root hash or --root-hash-file. To ask only whether the image is consistent, give --unauthenticated.",
		    img->described_by,
		    image_signature(img) ? "no certificate in verity.d has signed" :
					   "is not signed",
		    image_signature(img) ? "--cert, " : "");
}
