/* internal.h: what the files of this folder share. */
#pragma once

#include <openssl/x509v3.h>

#include "common/os/certificates.h"
#include "common/os/pki/pki.h"

struct issuer {
    char *folder;
    int lock;
    certificate_list *chain; /* Its own certificate first. */
    X509 *certificate;
    EVP_PKEY *key;
};

/* pem.c. Reading gives NULL on failure. */

/* Sets "cannot WHAT: OpenSSL's reason", and returns -1. */
int openssl_failed(const char *what, struct error *err);
EVP_PKEY *pem_read_key(const char *path, struct error *err);
X509_CRL *pem_read_crl(const char *path, struct error *err);
/* `leaf`, then whatever of `above` is not a root. `above` may be NULL. */
int pem_write_chain(const char *path, X509 *leaf, certificate_list *above, enum file_sync sync,
                    struct error *err);
/* Fails if the file exists. */
int pem_write_key(const char *path, EVP_PKEY *key, enum file_sync sync, struct error *err);
int pem_write_crl(const char *path, X509_CRL *crl, struct error *err);

/* certificate.c */

EVP_PKEY *key_generate(struct error *err);
X509 *certificate_for_root(const char *name, EVP_PKEY *key, int64_t lifetime_ms, struct error *err);
X509 *certificate_for(const struct identity *who, const char *addresses, EVP_PKEY *key, int64_t lifetime_ms,
                      const struct issuer *ca, struct error *err);
X509 *certificate_for_site(const char *site, EVP_PKEY *key, int64_t lifetime_ms, const struct issuer *ca,
                           struct error *err);
int certificate_describe(X509 *certificate, struct issued *out, struct error *err);

/* registry.c */

int registry_add(const struct issuer *ca, X509 *certificate, const char *serial, enum file_sync sync,
                 struct error *err);
/* After a person has been given a certificate: the list no longer names them as revoked. */
int registry_readmit(const struct issuer *ca, const struct identity *who, struct error *err);
/* Writes a list that revokes nothing. */
int registry_start(const struct issuer *ca, struct error *err);
