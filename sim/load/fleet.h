/* fleet.h: many nodes behind one shell. Each has its own connection and certificate, and they share a store.
 */
#pragma once

#include "common/daemon/shell/shell.h"

/* A node that dials one address. */
struct actor {
    struct appointment wake; /* First, so that it leads to its actor. */
    struct node *node;
    X509 *certificate; /* For the shell's key. NULL for the shell's own. */
    const char *address;
    /* NULL, or called at `input_at_ms` for the input of an EVENT_INPUT. It sets the next time. */
    const void *(*input)(struct actor *a, int64_t now_ms);
    void *context;
    int64_t input_at_ms;
    uint64_t frames; /* That it has received, heartbeats aside. */

    /* The fleet's. */
    unsigned number, dial;
    link_id link;
    const struct batch *batch;
};

typedef VEC(struct actor *) actor_list;

struct fleet {
    struct troupe troupe;
    struct shell *shell;
    size_t most_dials; /* At once. The others wait their turn. */

    actor_list actors;
    struct idmap by_link;
    struct agenda wakes;
    actor_list to_dial;
    size_t dialling;
    actor_list to_store, storing;
    struct batch batch;
    struct arena arena; /* Of the batch. */
    struct effects effects;
    struct error store_failure;
};

/* Starts the shell, which takes over the store. */
void fleet_start(struct fleet *f, struct shell *sh, struct store *store, size_t most_dials);
/* Takes over the node and the certificate, and starts the node. */
struct actor *fleet_add(struct fleet *f, struct actor actor, const struct boot *boot);
/* Has its core look at what was changed behind its back. */
void fleet_wake(struct fleet *f, struct actor *a);
/* Once the shell is gone. */
void fleet_free(struct fleet *f);
