/* site_issuer.h: an intermediate authority that can vouch for one site only. A scheduler signs with it, so
 * the root's key can stay offline. */
#pragma once

#include "common/os/certificates.h"
#include "common/os/pki/pki.h"

/* Of the order's identity only the site counts. Gives the certificate's serial number and end. */
int site_issuer_make(struct issuer *ca, const struct certificate_order *order, struct issued *out,
                     struct error *err);

struct site_issuer {
    certificate_list *chain; /* Its own certificate first. NULL while there is none. */
    EVP_PKEY *key;
};

/* Free it even after a failure. */
int site_issuer_load(struct site_issuer *s, const char *certificate, const char *key, struct error *err);
void site_issuer_free(struct site_issuer *s);
/* Gives a certificate and its intermediates as PEM, which the caller frees; or NULL. */
char *site_issuer_certify(const struct site_issuer *s, const struct identity *who, EVP_PKEY *key,
                          int64_t lifetime_ms, struct error *err);

/* Makes a key in a file that must not exist, and a request as PEM that proves to hold it. The caller frees
 * the request. */
char *certificate_request_make(const char *key_path, struct error *err);
/* The key of a request that was signed with it, or NULL. It must be a P-256 key. */
EVP_PKEY *certificate_request_key(const char *pem, struct error *err);
