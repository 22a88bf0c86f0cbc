/* index.h: the gateway's hosts, found by name and by rank, with their hardware types and a copy of their
 * leases. Only a host changes a lease. */
#pragma once

#include "common/method/queue/shares.h"
#include "gnaggd/core/host.h"
#include "gnaggd/core/quota.h"
#include "gnaggd/core/ranking.h"

struct index {
    struct node *node;
    const struct gateway_settings *settings;
    struct quotas *quotas; /* Leases are charged to it, */
    struct shares shares;  /* and to their owners' shares. */
    struct map by_name;
    VEC(struct host *) hosts;
    struct ranking_tree ranking;
    VEC(struct counted_type *)
    types; /* Each has its Suitability Index, net of leases and of holds on their way. */
    uint64_t last_mark;
    struct map leases_by_id; /* Of lease_list. */
};

struct host *index_add(struct index *x, const char *name);
/* Call it after any change to what host_view() or host_serves() reads, or to the headroom. */
void index_update(struct index *x, struct host *h);
void index_remove(struct index *x, struct host *h);
void index_free(struct index *x);
/* Sets the types of `a`, within a part of `max_bytes`. Returns about how many bytes they take. */
size_t index_announce_types(const struct index *x, size_t max_bytes, struct announcement *a,
                            struct arena *arena);

void index_update_lease(struct index *x, struct host *h, const struct lease *lease);
void index_clear_leases(struct index *x, struct host *h);
/* Ends those of a silent host whose time is up. Returns whether any may still hold. */
bool index_age_leases(struct index *x, struct host *h);
/* NULL when there are none. */
const lease_list *index_leases_with_id(const struct index *x, const struct ticket *t);
