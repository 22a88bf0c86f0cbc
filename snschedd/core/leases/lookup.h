/* lookup.h: finds what the hosts have under one lease id. No scheduler remembers that, so every site is
 * asked. */
#pragma once

#include "snschedd/core/task/task.h"

/* At most this many hosts of a grant keep the list of them all, which would otherwise grow with its square.
 */
enum { KEEPERS_MAX = 32 };

struct id_lookup {
    step_fn *then;
    VEC(struct lease) found;
    bool unsure;            /* Some site or host may have been missed. */
    bool hosts_missing;     /* Some host has been away since its gateway restarted. */
    bool cold;              /* A scheduler on the way has just started. */
    int64_t rival_since_ms; /* Since when another attempt has held hosts under the id, or 0. */
};

/* What was found of one attempt. */
struct grant_view {
    const struct lease *first; /* An active lease if there is any. NULL when there is no such grant. */
    uint32_t held, active, ended, silent;
    bool complete;
};

void lookup_attach(struct task *t);
/* Fills `found` with all that hosts have under the ticket's id. A ticket without an id matches all of its
 * owner's leases, and one without an owner too matches everyone's. */
void lookup_id(struct task *t, step_fn *then);
/* The same, but it goes beyond the table only when that has no whole lease under the id. */
void lookup_near_first(struct task *t, step_fn *then);
struct grant_view lookup_grant(const struct task *t, uint64_t attempt);
/* The grant that counts for the id, among those that got past a hold. */
struct grant_view lookup_winner(const struct task *t);
/* Within a round, asks hosts to take back the grants that lost to the winner. Returns whether there are any.
 */
bool lookup_evict_losers(struct task *t);
/* Sets `ticket` and `places` to the grant's, and asks a host for the places that were not found. If that
 * fails, `places` is empty. */
void lookup_adopt(struct task *t, struct grant_view grant, step_fn *then);
