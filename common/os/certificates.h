/* certificates.h: X.509 as Ogive reads it: PEM files, identities and dates. */
#pragma once

#include <openssl/x509.h>

#include "common/model/identity.h"

typedef STACK_OF(X509) certificate_list;
typedef STACK_OF(X509_CRL) revocation_list;

/* The file's text, up to a size that no PEM file needs; or NULL. */
BIO *pem_open(const char *path, struct error *err);
/* These read at least one, or fail. Other kinds of PEM in the file are passed over. */
certificate_list *certificates_read(const char *path, struct error *err);
revocation_list *revocations_read(const char *path, struct error *err);
/* Refuses a file that anyone but its owner can get at. `like` is NULL, or a key of its kind, which is
 * quicker. */
EVP_PKEY *private_key_read(const char *path, const EVP_PKEY *like, struct error *err);
/* Takes NULL. */
void certificates_free(certificate_list *list);

/* From its one ogive:// URI. It says nothing of whether the certificate can be trusted. */
int certificate_identity(const X509 *certificate, struct identity *who, struct error *err);
/* The person that an entry of a revocation list names, as those of `ogive pki` do. */
int revoked_identity(const X509_REVOKED *entry, struct identity *who, struct error *err);
/* Stands for one certificate, also where a revocation list names it. Never 0. */
uint64_t certificate_key(const X509_NAME *issuer, const ASN1_INTEGER *serial);
/* Seconds from now, by the wall clock. */
int64_t certificate_seconds_to(const ASN1_TIME *time);
/* 2026-01-02 03:04 UTC */
struct phrase certificate_date(const ASN1_TIME *time);
/* Fails unless it is valid now. */
int certificate_check_dates(const X509 *certificate, struct error *err);

/* The cause of OpenSSL's last failure on this thread, which it then forgets. */
const char *openssl_cause(void);
/* ERR_clear_error(), but quick when there is nothing to clear. */
void openssl_forget(void);
/* The digest that the key signs with: NULL for the kinds that bring their own. */
const EVP_MD *key_digest(const EVP_PKEY *key);
