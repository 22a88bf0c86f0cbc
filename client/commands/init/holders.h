/* holders.h: every daemon and person of an inventory, each with a place in the output and a config. */
#pragma once

#include "client/commands/init/deployment.h"
#include "client/lib/paths.h"
#include "common/os/config/settings.h"

struct holder {
    struct identity who;
    char *place;      /* "machines/n1.example.org" or "people/ada@a" */
    const char *stem; /* Of its .yaml, .crt and .key: the program's name, or "client". */
    json_t *settings;
    bool revoked;
    bool issues; /* It is its site's issuer. */
    bool https;  /* Its certificate must name its machine too. */
};

struct holder_table {
    VEC(struct holder *) holders;
    struct map by_file, by_identity;
};

/* It touches no file. Free it even after a failure. */
int holder_table_make(struct holder_table *r, const struct deployment *b, struct error *err);
void holder_table_free(struct holder_table *r);

/* These give NULL when there is none. */
struct holder *holder_table_at(const struct holder_table *r, const char *place, const char *stem);
struct holder *holder_table_find(const struct holder_table *r, const struct identity *who);

/* What its files are called, for a role. */
const char *holder_stem(enum role role);
struct path holder_file(const char *folder, const struct holder *h, const char *extension);
/* The name of a peer's "crt" or "crl" on a machine. */
struct phrase peer_file_name(const struct deployment_peer *peer, const char *extension);
