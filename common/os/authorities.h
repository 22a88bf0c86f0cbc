/* authorities.h: which CAs vouch for which sites. Links and signatures are both judged here. */
#pragma once

#include "common/base/vec.h"
#include "common/os/certificates.h"

struct authority {
    X509_STORE *store;
    struct name *sites;
    size_t n_sites; /* 0 for every site. */
};

/* Zero is empty. */
struct authorities {
    VEC(struct authority) list;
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
void authorities_free(struct authorities *a);

/* `others` may hold intermediates, and may be NULL. */
int authorities_verify(const struct authorities *a, X509 *leaf, certificate_list *others,
                       struct credential *out, struct error *err);

typedef VEC(struct revocation) revocations;

/* Adds the entries of their lists that may stand for a person. One that only replaces a key does not. */
void authorities_list_revoked(const struct authorities *a, revocations *out);
