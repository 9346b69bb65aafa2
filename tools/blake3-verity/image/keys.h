/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What signer.c and token.c share.  GnuTLS's names clash with those of verity.h. */
#ifndef KEYS_H
#define KEYS_H

#include <openssl/x509.h>
#include <string.h>

#include "tool.h"

/* signer.c */
int get_passphrase(char *buf, int size, int writing, void *unused);

/* token.c.  @name is @uri without its PIN, for messages. */
static inline bool is_token_uri(const char *name)
{
	return !strncmp(name, "pkcs11:", strlen("pkcs11:"));
}

struct x509_st *token_cert(const char *name, const char *uri);
void token_open(const char *name, const char *uri);
size_t token_sign(u8 *signature, size_t room, const char *text);

#endif /* KEYS_H */
