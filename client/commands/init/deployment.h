/* deployment.h: an inventory as it was written. docs/operator/deployment.md explains each key. */
#pragma once

#include "common/model/request.h"
#include "common/os/config/address.h"
#include "common/os/config/document.h"
#include "common/os/tls.h"

enum choice { CHOICE_UNSAID, CHOICE_NO, CHOICE_YES };

/* What the whole inventory, a site or a row of hosts may say. The narrowest counts. */
struct deployment_scope {
    enum choice jobs, https, invitations;
    const char *domain;
    LIST(struct label) labels;
    const struct item *configs[ROLE_SCHEDULER + 1]; /* Keys to add to each daemon's config, or NULL. */
};

struct deployment_hosts {
    const char *names;
    struct deployment_scope scope;
};

struct deployment_site {
    char name[NAME_SIZE];
    LIST(struct address) schedulers, gateways;
    LIST(struct deployment_hosts) hosts;
    LIST(struct name) people[ROLE_COUNT], links, jobs_from;
    struct deployment_scope scope;
};

/* Another organisation. */
struct deployment_peer {
    const char *ca, *crl;
    LIST(struct name) sites;
    LIST(struct address) schedulers;
};

struct deployment {
    struct config file;
    LIST(struct deployment_site) sites;
    LIST(struct deployment_peer) peers;
    struct deployment_scope scope;
};

extern const struct config_key deployment_keys[];

/* Free `b->file` even after a failure. */
int deployment_read(struct deployment *b, const char *path, struct error *err);
/* These give NULL when there is none. */
const struct deployment_site *deployment_site(const struct deployment *b, const char *name);
const struct deployment_peer *deployment_peer(const struct deployment *b, const char *site);
