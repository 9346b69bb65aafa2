/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Signing a root hash.
 *
 *   signer.c	finds the key and the certificate, and makes the PKCS#7 that the kernel takes
 *   token.c	signs with a key in a PKCS#11 token
 *
 * signer.c builds on image/.  This header does not, because GnuTLS uses some of its names.
 */
#ifndef SIGN_H
#define SIGN_H

#include <openssl/pem.h>

#include "tool.h"

struct image;

/* Where a new signature comes from: @key, or else the file @attach. */
struct signing {
	const char *key, *attach, *cert, *pass_file;
};

/* Find what is wrong with the key now, before the long work of a build. */
void signer_load(struct signing signing);
/* Give @img its signature and its signer. */
void signer_sign(struct image *img);

/* The rest is private to this folder.  @ask gives the PIN if @uri does not. */
X509 *token_cert(const char *uri, pem_password_cb *ask);
void token_open(const char *uri, pem_password_cb *ask);
size_t token_sign(u8 *signature, size_t room, const char *text);

#endif /* SIGN_H */
