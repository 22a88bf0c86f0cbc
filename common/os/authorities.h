/* authorities.h: which CAs vouch for which sites. Links and signatures are both judged here. */
#pragma once

#include "common/base/vec.h"
#include "common/os/certificates.h"

struct authority {
    X509_STORE *store;
    struct name *sites;
    size_t n_sites; /* 0 for every site. */
    bool learned;   /* From a statement, and not from the config. */
};

/* A name that its site has revoked, whichever CA signed its certificates. */
struct revoked_name {
    struct identity who;
    uint64_t at_s;
    char *spared_keys;          /* Fingerprints of those who have joined under it since. */
    int64_t readmitted_wall_ms; /* When the first of them joined, or 0. */
};

/* A certificate that a site's issuer has found in its own revocation lists. It counts for that site. */
struct revoked_certificate {
    struct name site;
    uint64_t certificate; /* As certificate_key() gives it. */
};

/* Zero is empty. */
struct authorities {
    VEC(struct authority) list;
    VEC(struct revoked_name) revoked;
    VEC(struct revoked_certificate) revoked_certificates;
};

/* What a chain of certificates proves. */
struct credential {
    struct identity who;
    int64_t seconds_left; /* Until the first of the chain expires. */
    int fault;            /* After a failure, the X509_V_ERR_ code that fits best. */
};

/* `crl_path` may be NULL. The sites are copied. */
int authorities_add(struct authorities *a, const char *ca_path, const char *crl_path,
                    const struct name *sites, size_t n_sites, struct error *err);
/* Trusts the CAs for that site alone, until authorities_unlearn(). */
void authorities_learn(struct authorities *a, const certificate_list *cas, const struct name *site);
/* Drops those, and the revoked names and certificates. */
void authorities_unlearn(struct authorities *a);
void authorities_free(struct authorities *a);

/* Whether revoking one revokes the other: a person is the same in any role. */
bool identity_same_holder(const struct identity *a, const struct identity *b);
/* Fails unless the chain starts with an issuer that is limited to the site, and is vouched for. */
int authorities_verify_issuer(const struct authorities *a, certificate_list *chain, const char *site,
                              struct error *err);

/* `others` may hold intermediates, and may be NULL. */
int authorities_verify(const struct authorities *a, X509 *leaf, certificate_list *others,
                       struct credential *out, struct error *err);

typedef VEC(struct revocation) revocations;

/* Adds the entries of their lists that may stand for a person. One that only replaces a key does not. */
void authorities_list_revoked(const struct authorities *a, revocations *out);
