/* certificates.h: X.509 as Ogive reads it: PEM files, identities and dates. */
#pragma once

#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include "common/model/identity.h"

/* So that a clock which is a day behind, or was a day ahead at the signing, still accepts what is signed. */
#define BACKDATE_S (2 * DAY_MS / SECOND_MS)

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
void certificates_free_at(certificate_list **list);
#define SCOPED_CHAIN SCOPED(certificates_free_at)

/* The same as text. The caller frees what these give. */
certificate_list *certificates_from_pem(const char *text, struct error *err);
char *certificates_to_pem(const certificate_list *list);
char *pem_text(BIO *memory);
/* Without this, OpenSSL would ask on the terminal. It sets the bool that it is given, if any. */
pem_password_cb pem_no_passphrase;

struct fingerprint {
    unsigned char sha256[SHA256_DIGEST_LENGTH];
};

struct fingerprint fingerprint_of(const void *data, size_t size);
struct fingerprint certificates_fingerprint(const certificate_list *list);
/* Of at most 64 bytes. */
struct phrase hexadecimal(const void *data, size_t size);
/* In hexadecimal. */
struct phrase certificate_key_fingerprint(const X509 *certificate);

/* The one site that a CA's name constraints leave it, as they do a site's issuer; or "". */
struct name certificate_limit(const X509 *ca);
/* Whether both are for one identity and one key. */
bool certificate_same_holder(const X509 *a, const X509 *b);
/* From when it was signed. It is 0 unless a site's issuer signed it, since no other renews itself. */
int64_t certificate_renewable_life_s(const certificate_list *chain);
/* Whether a third of that life has passed. */
bool certificate_is_due(const certificate_list *chain);
/* Whether its end is a worry: it does not renew itself, half of its life is gone, or its issuer ends soon. */
bool certificate_is_late(const certificate_list *chain);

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
