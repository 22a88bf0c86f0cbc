/* identity.h: who a daemon or a person is, as their certificate says. */
#pragma once

#include "common/base/quantity.h"

enum role {
    ROLE_UNKNOWN,
    ROLE_HOST,
    ROLE_GATEWAY,
    ROLE_SCHEDULER,
    ROLE_VIEWER,
    ROLE_USER,
    ROLE_ADMIN,
    ROLE_COUNT
};

struct identity {
    enum role role;
    char site[NAME_SIZE];
    char name[NAME_SIZE];
};

struct name {
    char text[NAME_SIZE];
};

enum { OWNER_SIZE = 2 * NAME_SIZE };

/* A person who is no longer let in, and not just one key or token of theirs. */
struct revocation {
    char owner[OWNER_SIZE];     /* "" where a revocation list gives only the certificate. */
    uint64_t certificate;       /* A digest of its issuer and serial number; 0 for all of a user's tokens. */
    uint64_t at_s;              /* Since 1970. */
    int64_t readmitted_wall_ms; /* When they joined again, if that is known; or 0. */
};

const char *role_name(enum role role);
bool role_is_person(enum role role);
parse_fn parse_role; /* enum role */

struct identity identity_of(enum role role, const char *site, const char *name);
bool identity_equal(const struct identity *a, const struct identity *b);
/* ogive://SITE/ROLE/NAME */
struct phrase identity_uri(const struct identity *who);
int identity_from_uri(const char *uri, struct identity *who, struct error *err);
/* NAME@SITE */
struct phrase identity_owner(const struct identity *who);
/* "gateway a/gw" */
struct phrase identity_describe(const struct identity *who);
/* "" for a text that is no owner. */
const char *owner_site(const char *owner);
int owner_check(const char *owner, struct error *err);
/* As a user, whatever their role. */
int identity_from_owner(const char *owner, struct identity *who, struct error *err);
parse_fn parse_owner; /* char[OWNER_SIZE] */

bool names_have(const struct name *names, size_t n, const char *name);
