// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Whether to believe a root hash.  Whoever can change an image can change the root hash
 * that travels with it, so trust must come from elsewhere: the user gives the root hash,
 * or there is a certificate whose key has signed it.
 */
#include <ctype.h>
#include <glob.h>
#include <openssl/ui.h>

#include "signature.h"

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
static void accept_root(struct verity *v, const u8 root[DIGEST_SIZE], const char *earlier)
{
	if (earlier && memcmp(root, v->root, DIGEST_SIZE))
		die(EXIT_PARAMS, 0, "%s holds another root hash than the one given", earlier);
	memcpy(v->root, root, DIGEST_SIZE);
}

static void read_root(struct verity *v)
{
	const char *source = v->manifest;
	u8 given[DIGEST_SIZE];

	if (!source && !v->root_file && !v->root_hex)
		die_usage(EXIT_PARAMS, "give the root hash, --root-hash-file or --manifest");
	if (v->root_file) {
		read_root_file(v->root_file, given);
		accept_root(v, given, source);
		source = v->root_file;
	}
	if (!v->root_hex)
		return;
	if (!hex_decode(given, v->root_hex, DIGEST_SIZE) || v->root_hex[2 * DIGEST_SIZE])
		die(EXIT_PARAMS, 0, "the root hash must be 64 hex digits, not '%s'", v->root_hex);
	accept_root(v, given, source);
}

/* As for systemd, a file hides later ones of its name, even if it is a link to /dev/null. */
static void load_system_certs(struct stack_st_X509 *certs)
{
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
}

static void check_certs(struct verity *v)
{
	struct stack_st_X509 *certs = sk_X509_new_null();

	for (size_t i = 0; i < v->certs.count; i++)
		if (!certs_load(certs, v->certs.words[i], NULL))
			die(EXIT_PARAMS, 0, "cannot read a certificate in PEM or DER from %s: %s",
			    v->certs.words[i], openssl_reason());
	if (!v->signature.size)
		die(EXIT_PARAMS, 0,
		    "there is no signature to check: give the manifest of a signed image, or --root-hash-signature");
	v->signer = signature_signer(&v->signature, v->root, certs);
	if (!v->signer)
		die(EXIT_PARAMS, 0,
		    "the root hash is not signed by %s%s: the image is not the signer's, or needs another certificate",
		    v->certs.words[0], v->certs.count > 1 ? " or any other --cert" : "");
}

/* Read the user's root hash, check the signature, and return whether either gives trust. */
bool trust_find(struct verity *v)
{
	struct stack_st_X509 *certs;

	read_root(v);
	if (v->signature_file)
		signature_read(&v->signature, v->signature_file);
	if (v->certs.count)
		check_certs(v);
	if (v->certs.count || v->root_file || v->root_hex || v->unauthenticated)
		return true;
	if (!v->signature.size)
		return false;
	certs = sk_X509_new_null();
	load_system_certs(certs);
	v->signer = signature_signer(&v->signature, v->root, certs);
	return v->signer;
}

void trust_require(struct verity *v)
{
	if (!trust_find(v))
		die(EXIT_PARAMS, 0,
		    "nothing vouches for the root hash in %s, which %s: give %sthe root hash or --root-hash-file. To ask only whether the image is consistent, give --unauthenticated.",
		    v->manifest,
		    v->signature.size ? "no certificate in verity.d has signed" : "is not signed",
		    v->signature.size ? "--cert, " : "");
}
