/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The calls of signature.c that have OpenSSL's types. */
#ifndef SIGNATURE_H
#define SIGNATURE_H

#include <openssl/store.h>
#include <openssl/x509.h>

#include "verity.h"

const char *openssl_reason(void);
OSSL_STORE_INFO *store_next(OSSL_STORE_CTX *store, int type);
bool certs_load(struct stack_st_X509 *certs, const char *name, const UI_METHOD *ui);
X509 *signature_signer(const struct signature *signature, const u8 root[DIGEST_SIZE],
		       struct stack_st_X509 *certs);

#endif /* SIGNATURE_H */
