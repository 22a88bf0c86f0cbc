/* statements.h: the latest statement of each site that a daemon knows of, in memory and in its trust_dir. */
#pragma once

#include "common/os/join/statement.h"

struct held_statement {
    json_t *message, *body;
    bool valid; /* Once its issuer is no longer trusted, it still revokes, but adds no peers. */
};

/* Zero is empty. */
struct statements {
    VEC(struct held_statement) list;
    bool loaded;
};

/* Only the first call reads. A damaged file is an error, since it may have revoked someone. */
int statements_load(struct statements *all, const char *trust_dir, struct error *err);
void statements_free(struct statements *all);
/* NULL if there is none. */
struct held_statement *statements_find(const struct statements *all, const char *site);
/* Returns 1 if it is news, and now held; 0 if it is not; or -1 if it cannot be trusted. */
int statements_take(struct statements *all, json_t *message, const struct authorities *a, struct error *err);
int statement_save(const json_t *message, const char *trust_dir, struct error *err);
/* Replaces what the authorities have learned. Peers come only from the statement of the daemon's own site. */
void statements_apply(struct statements *all, const struct identity *self, struct authorities *a);
