/* pki.h: a certificate authority in a folder: ca.crt, ca.key, ca.crl, and under issued/ a copy of each
 * certificate. docs/operator/certificates.md describes it. */
#pragma once

#include "common/base/vec.h"
#include "common/model/identity.h"
#include "common/os/file.h"

struct issuer;

parse_fn parse_identity; /* struct identity: SITE/ROLE/NAME */

/* Both refuse a folder that has an authority. The first makes a P-256 root. The second links to the files
 * of an existing root or intermediate, so that its key stays where it is. */
int authority_create(const char *folder, const char *name, int64_t lifetime_ms, struct error *err);
int authority_adopt(const char *folder, const char *certificate, const char *key, struct error *err);
/* Makes one in a folder that does not exist yet. Half an authority could neither be used nor replaced, so it
 * is made aside and renamed. */
int authority_create_whole(const char *folder, const char *name, struct error *err);

/* Waits until nobody else has it open. Without `to_sign` it needs no key, and can only list. */
struct issuer *authority_open(const char *folder, bool to_sign, struct error *err);
/* Takes NULL. */
void authority_close(struct issuer *ca);

/* In the record of an authority, the role of a site's issuer. Its name is the site's. */
#define ROLE_ISSUER ROLE_UNKNOWN

struct issued {
    struct identity who;
    char serial[NAME_SIZE]; /* Hexadecimal, as `openssl x509 -serial` shows it. */
    int64_t expires_s;      /* Unix time. */
    bool revoked;
};

typedef VEC(struct issued) issued_list;

parse_fn add_server_address; /* struct buf: a DNS name or an IP address */

struct certificate_order {
    struct identity who;
    const char *certificate, *key; /* Paths. */
    int64_t lifetime_ms;           /* Cut short at the authority's own end. */
    bool renew;                    /* Keeps the key and replaces the certificate. Else neither may exist. */
    enum file_sync sync;
    const char *addresses; /* For HTTPS, as add_server_address() puts them; or NULL. */
};

int authority_issue(struct issuer *ca, const struct certificate_order *order, struct issued *out,
                    struct error *err);

/* What the first certificate in a file says. It leaves `revoked` unset. */
int issued_read(const char *path, struct issued *out, struct error *err);

/* In order of identity, then expiry. The caller frees `out`, even after a failure. */
int authority_list(const struct issuer *ca, issued_list *out, struct error *err);
/* Adds to ca.crl those that it lacks. */
int authority_revoke(struct issuer *ca, const issued_list *certificates, struct error *err);
