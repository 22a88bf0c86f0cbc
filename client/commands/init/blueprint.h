/* blueprint.h: an inventory as it was written. docs/deployment.md explains each key. */
#pragma once

#include "common/model/request.h"
#include "common/os/config/address.h"
#include "common/os/config/document.h"
#include "common/os/tls.h"

enum choice { CHOICE_UNSAID, CHOICE_NO, CHOICE_YES };

/* What the whole inventory, a site or a row of hosts may say. The narrowest counts. */
struct blueprint_scope {
    enum choice jobs, https;
    const char *domain;
    LIST(struct label) labels;
    const struct item *configs[ROLE_SCHEDULER + 1]; /* Keys to add to each daemon's config, or NULL. */
};

struct blueprint_hosts {
    const char *names;
    struct blueprint_scope scope;
};

struct blueprint_site {
    char name[NAME_SIZE];
    LIST(struct address) schedulers, gateways;
    LIST(struct blueprint_hosts) hosts;
    LIST(struct name) people[ROLE_COUNT], links, jobs_from;
    struct blueprint_scope scope;
};

/* Another organisation. */
struct blueprint_peer {
    const char *ca, *crl;
    LIST(struct name) sites;
    LIST(struct address) schedulers;
};

struct blueprint {
    struct config file;
    LIST(struct blueprint_site) sites;
    LIST(struct blueprint_peer) peers;
    struct blueprint_scope scope;
};

extern const struct config_key blueprint_keys[];

/* Free `b->file` even after a failure. */
int blueprint_read(struct blueprint *b, const char *path, struct error *err);
/* These give NULL when there is none. */
const struct blueprint_site *blueprint_site(const struct blueprint *b, const char *name);
const struct blueprint_peer *blueprint_peer(const struct blueprint *b, const char *site);
