/* fleet.h: many nodes behind one shell. Each has its own connection and certificate, and they share a store.
 */
#pragma once

#include "common/daemon/shell/shell.h"

/* A node that dials one address. */
struct fleet_node {
    struct appointment wake; /* First, so that it leads to its fleet node. */
    struct node *node;
    X509 *certificate; /* For the shell's key. NULL for the shell's own. */
    const char *address;
    /* NULL, or called at `input_at_ms` for the input of an EVENT_INPUT. It sets the next time. */
    const void *(*input)(struct fleet_node *a, int64_t now_ms);
    void *context;
    int64_t input_at_ms;
    uint64_t frames; /* That it has received, heartbeats aside. */

    /* The fleet's. */
    unsigned number, dial;
    link_id link;
    const struct transaction *transaction;
};

typedef VEC(struct fleet_node *) fleet_node_list;

struct fleet {
    struct node_group node_group;
    struct shell *shell;
    size_t most_dials; /* At once. The others wait their turn. */

    fleet_node_list fleet_nodes;
    struct idmap by_link;
    struct agenda wakes;
    fleet_node_list to_dial;
    size_t dialling;
    fleet_node_list to_store, storing;
    struct transaction transaction;
    struct arena arena; /* Of the transaction. */
    struct effects effects;
    struct error store_failure;
};

/* Starts the shell, which takes over the store. */
void fleet_start(struct fleet *f, struct shell *sh, struct store *store, size_t most_dials);
/* Takes over the node and the certificate, and starts the node. */
struct fleet_node *fleet_add(struct fleet *f, struct fleet_node fleet_node, const struct boot *boot);
/* Has its core look at what was changed behind its back. */
void fleet_wake(struct fleet *f, struct fleet_node *a);
/* Once the shell is gone. */
void fleet_free(struct fleet *f);
