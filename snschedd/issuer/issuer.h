/* issuer.h: a scheduler's part as its site's issuer. It takes invitations, renews certificates, and states
 * who is revoked and who is a peer. */
#pragma once

#include "common/base/bucket.h"
#include "common/daemon/shell/membership.h"
#include "common/os/pki/site_issuer.h"
#include "common/os/tokens.h"

struct issuer_config {
    const char *certificate, *key;
    int64_t lifetime_ms;
    struct address address;
    LIST(struct address) gateways;
    const struct tokens *tokens; /* Of the HTTP API, whose holders' names are in use. */
};

extern const struct config_key issuer_keys[];

/* What a config's files hold. Zero for a scheduler that is no issuer. */
struct issuer_files {
    struct site_issuer signer;
    char *ca, *crl;                 /* PEM, for newcomers. */
    char *listed;                   /* What `crl` revokes, as a statement has it. */
    struct fingerprint fingerprint; /* Of `ca`. */
};

enum { FAILURE_BUCKETS = 1024 };

/* Zero is a scheduler that issues nothing. */
struct issuer_service {
    const struct issuer_config *config;
    struct issuer_files files;
    bool changed; /* The last setup brought another issuer, or other revocation lists. */
    struct bucket failures[FAILURE_BUCKETS]; /* Of bad tokens, by a hash of the address. */
    uint64_t seed;
};

/* Free them even after a failure. */
int issuer_files_load(struct issuer_files *files, const struct issuer_config *c, struct setup *s,
                      struct error *err);
void issuer_files_free(struct issuer_files *files);

/* It takes what `files` holds. `c` must last until the next call. */
void issuer_configure(struct issuer_service *service, const struct issuer_config *c,
                      struct issuer_files *files);
json_t *issuer_serve(struct issuer_service *service, struct membership *m, const struct issuer_request *r);
