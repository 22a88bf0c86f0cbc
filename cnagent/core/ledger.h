/* ledger.h: the host's holds and leases, as it lists and stores them. grants.h changes their states. */
#pragma once

#include "cnagent/core/host.h"
#include "cnagent/core/score.h"
#include "common/base/idmap.h"

struct idleness {
    bool quiet;       /* The holder used next to no CPU in the last sample. */
    bool idle;        /* It has been quiet for as long as the config asks. */
    int64_t since_at; /* When it became quiet. */
};

/* A hold, a lease, or what is remembered of one. A renewal is a hold beside its lease, with a higher term. */
struct entry {
    struct grant grant;   /* It owns the members. */
    uint64_t transaction; /* For a hold that is being stored as a lease. */
    struct open_slot slot;
    bool evicted;
    struct idleness idleness;
    int64_t review_at;           /* When bookings.h next looks at a lease that has yet to start; else 0. */
    struct entry *earlier_alike; /* Among those that have ended, the next whose id has the same digest. */
};

typedef VEC(struct entry *) entry_list;

struct ledger {
    struct local_host *host;
    entry_list live;  /* Holds and leases, earliest first. */
    entry_list ended; /* Oldest first. */
    struct idmap ended_by_id;
    uint64_t last_order;
    VEC(struct ticket) changed; /* Leases that the gateway has yet to hear of. */
};

/* From now until it starts, or 0. */
static inline int64_t ledger_lead_ms(const struct ledger *l, const struct entry *e)
{
    return GREATER(e->grant.starts_at - host_now(l->host), 0);
}

/* Whether it is a lease, and has started. */
static inline bool ledger_is_in_force(const struct ledger *l, const struct entry *e)
{
    return e->grant.lease.state == LEASE_ACTIVE && !ledger_lead_ms(l, e);
}

/* What is left of a hold or a lease, as demand_remainder() gives it. */
size_t ledger_remainder(const struct ledger *l, const struct entry *e, struct demand parts[PHASES_MAX]);
void ledger_restore(struct ledger *l, const struct grant *grant);
void ledger_free(struct ledger *l);
struct entry *ledger_find(const struct ledger *l, const struct ticket *t, enum lease_state state);
struct entry *ledger_find_ended(const struct ledger *l, const struct ticket *t);
/* The active lease, or else the one that has ended. */
struct entry *ledger_find_granted(const struct ledger *l, const struct ticket *t);
bool ledger_knows_id(const struct ledger *l, const struct ticket *t);
/* The grant as it is shown to others. */
struct lease ledger_view(const struct ledger *l, const struct ticket *t);
/* Stores the grant's present state, or erases it if there is none. Returns the transaction. */
uint64_t ledger_save(struct ledger *l, const struct ticket *t);
/* The ledger then owns it. */
void ledger_add_ended(struct ledger *l, struct entry *e);
/* Takes the entry out of its list. The caller then owns it. */
void ledger_remove(struct ledger *l, const struct entry *e);
void ledger_entry_free(struct entry *e);
