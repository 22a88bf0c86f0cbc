#include "cnagent/core/grants.h"

enum { ENDED_MAX = 4096 };

static const struct ticket *ticket_of(const struct entry *e)
{
    return &e->grant.lease.ticket;
}

static void unlist(struct agent *a, const struct entry *e)
{
    schedule_leave(&a->schedule, e);
    if (ledger_is_in_force(&a->ledger, e))
        gpus_note_holder(&a->gpus, &e->grant);
    ledger_remove(&a->ledger, e);
}

/* Returns the transaction that stores the change, or 0 for a hold that was never stored. */
static uint64_t drop(struct agent *a, struct entry *e)
{
    unlist(a, e);
    uint64_t transaction =
        e->grant.lease.state != LEASE_HELD || e->transaction ? ledger_save(&a->ledger, ticket_of(e)) : 0;
    if (e->grant.lease.state == LEASE_ACTIVE)
        runs_follow_lease(&a->runs, ticket_of(e));
    ledger_entry_free(e);
    return transaction;
}

struct entry *grants_hold(struct agent *a, const struct ticket *t, const struct demand *d, const char *cgroup,
                          enum purpose purpose, bool proven)
{
    const struct entry *renewed = ledger_find(&a->ledger, t, LEASE_ACTIVE);
    struct entry *e = alloc_array(1, sizeof *e);
    e->grant.lease = (struct lease){.ticket = *t, .place.proven = proven, .state = LEASE_HELD, .demand = *d};
    host_fill_place(&a->host, &e->grant.lease.place);
    e->grant.starts_at = d->lead_ms ? agent_now(a) + d->lead_ms : 0;
    e->grant.lease.demand.lead_ms = 0;
    uint64_t own_gpus = renewed ? renewed->grant.lease.place.gpu_mask : 0;
    if (d->gpus)
        e->grant.lease.place.gpu_mask =
            gpus_pick(&a->gpus, d, own_gpus, capacity_gpus_taken(&a->capacity, d, t)).mask;
    TEXT_COPY(e->grant.cgroup, cgroup[0] || !renewed ? cgroup : renewed->grant.cgroup);
    e->grant.purpose = purpose;
    /* Renewing alone does not make a lease busy, but asking for more gives its holder time to start. */
    if (renewed && amounts_cover(renewed->grant.lease.demand.amounts, d->amounts)) {
        e->idleness = renewed->idleness;
        e->grant.lease.cut = renewed->grant.lease.cut;
    }
    e->grant.lease.verdict = audit_can_judge(&a->audit, &e->grant) ? VERDICT_PENDING : VERDICT_UNKNOWN;
    e->grant.order = ++a->ledger.last_order;
    e->grant.ends_at = agent_now(a) + HOLD_MS;
    VEC_PUSH(&a->ledger.live, e);
    VEC_PUSH(&a->ledger.changed, *t);
    return e;
}

uint64_t grants_commit(struct agent *a, struct entry *hold, const struct place *members, size_t n_members)
{
    if (hold->transaction)
        return hold->transaction;
    hold->grant.members = alloc_copy(members, n_members * sizeof *members);
    hold->grant.n_members = n_members;
    audit_lease_begin(&a->audit, hold);
    int64_t lead_ms = ledger_lead_ms(&a->ledger, hold);
    hold->grant.ends_at = agent_now(a) + lead_ms + hold->grant.lease.demand.duration_ms;
    hold->review_at = lead_ms ? agent_now(a) + LESSER(lead_ms, MINUTE_MS) : 0;
    hold->transaction = a->host.node->journal.taken + 1;
    timeline_save_clock(&a->host.timeline, agent_now(a));
    return ledger_save(&a->ledger, ticket_of(hold));
}

static void activate(struct agent *a, struct entry *hold)
{
    struct entry *replaced = ledger_find_granted(&a->ledger, ticket_of(hold));
    if (replaced) {
        audit_lease_renew(&a->audit, replaced, hold);
        unlist(a, replaced);
        ledger_entry_free(replaced);
    }
    hold->grant.lease.state = LEASE_ACTIVE;
    hold->transaction = 0;
    VEC_PUSH(&a->ledger.changed, *ticket_of(hold));
    runs_follow_lease(&a->runs, ticket_of(hold));
}

void grants_stored(struct agent *a, uint64_t transaction, bool stored)
{
    for (size_t i = 0; i < a->ledger.live.n;) {
        struct entry *e = a->ledger.live.items[i++];
        if (!e->transaction || e->transaction > transaction)
            continue;
        if (stored)
            activate(a, e);
        else
            drop(a, e);
        i = 0; /* Either may have moved the list. */
    }
}

static uint64_t end_lease(struct agent *a, struct entry *e, enum lease_state how, int64_t at)
{
    audit_lease_end(&a->audit, e, at);
    unlist(a, e);
    e->grant.lease.state = how;
    e->grant.ends_at = at + REMEMBER_MS;
    ledger_add_ended(&a->ledger, e);
    runs_follow_lease(&a->runs, ticket_of(e));
    return ledger_save(&a->ledger, ticket_of(e));
}

uint64_t grants_abort(struct agent *a, const struct ticket *t, bool lease_too)
{
    struct entry *hold = ledger_find(&a->ledger, t, LEASE_HELD);
    uint64_t transaction =
        hold && (lease_too || (!hold->transaction && ticket_of(hold)->term == t->term)) ? drop(a, hold) : 0;
    struct entry *lease = lease_too ? ledger_find(&a->ledger, t, LEASE_ACTIVE) : NULL;
    return lease ? drop(a, lease) : transaction;
}

uint64_t grants_release(struct agent *a, const struct ticket *t)
{
    struct entry *hold = ledger_find(&a->ledger, t, LEASE_HELD);
    uint64_t transaction = hold ? drop(a, hold) : 0;
    struct entry *lease = ledger_find(&a->ledger, t, LEASE_ACTIVE);
    return lease ? end_lease(a, lease, LEASE_RELEASED, agent_now(a)) : transaction;
}

int64_t grants_expire(struct agent *a)
{
    int64_t now_at = agent_now(a), next_at = NEVER;
    for (size_t i = a->ledger.live.n; i-- > 0;) {
        struct entry *e = a->ledger.live.items[i];
        if (e->transaction)
            continue;
        if (e->grant.ends_at > now_at)
            next_at = LESSER(next_at, e->grant.ends_at);
        else if (e->grant.lease.state == LEASE_HELD)
            drop(a, e);
        else
            end_lease(a, e, LEASE_EXPIRED, e->grant.ends_at);
    }
    while (a->ledger.ended.n &&
           (a->ledger.ended.n > ENDED_MAX || a->ledger.ended.items[0]->grant.ends_at <= now_at))
        drop(a, a->ledger.ended.items[0]);
    return next_at;
}
