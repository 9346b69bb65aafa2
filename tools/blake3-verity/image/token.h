/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keys in PKCS#11 tokens.  These are not in image.h, whose names clash with those of GnuTLS. */
#ifndef TOKEN_H
#define TOKEN_H

#include <openssl/pem.h>

#include "tool.h"

static inline bool is_token_uri(const char *name)
{
	return !strncmp(name, "pkcs11:", strlen("pkcs11:"));
}

/* @name is @uri without its PIN, for messages.  @ask gives the PIN if @uri does not. */
X509 *token_cert(const char *name, const char *uri, pem_password_cb *ask);
void token_open(const char *name, const char *uri, pem_password_cb *ask);
size_t token_sign(u8 *signature, size_t room, const char *text);

#endif /* TOKEN_H */
