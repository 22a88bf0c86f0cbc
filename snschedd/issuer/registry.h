/* registry.h: what an issuer keeps in its trust_dir besides its statement: the invitations that are open, and
 * the names that are in use. Each is a small file. */
#pragma once

#include <jansson.h>

#include "common/model/identity.h"

struct open_invitation {
    struct name id;      /* From a digest of its secret, which is kept nowhere. */
    struct identity who; /* The name is "" where the newcomer chooses it. */
    char by[OWNER_SIZE];
    int64_t expires_ms;    /* By the wall clock. */
    int64_t after_version; /* Of the site's statement when it was made. */
    uint32_t uses;         /* That are left. */
    bool again;            /* It adds a key to a name that is in use. */
};

typedef void invitation_fn(void *context, const struct open_invitation *in);

struct name invitation_id(const char *secret);
/* With no uses left, it is removed. */
int registry_put_invitation(const char *folder, const struct open_invitation *in, struct error *err);
/* False if there is none, or it has expired. */
bool registry_find_invitation(const char *folder, const char *id, struct open_invitation *out);
/* Visits those that are open, and removes those that have expired. Returns how many are open. */
size_t registry_each_invitation(const char *folder, invitation_fn *visit, void *context);

/* With ROLE_PEER, the name is that of another site under the same root. */
bool registry_has_name(const char *folder, const struct identity *who);
int registry_add_name(const char *folder, const struct identity *who, bool synced, struct error *err);
