/* Holds and leases. The store and the gateway are always given the whole present state of a grant, so the
 * order in which its changes come about cannot leave either of them wrong. */
#include "cnagent/core/runs.h"

enum { ENDED_MAX = 4096 };

static void entry_free(struct entry *e)
{
    free((void *)e->grant.members);
    free(e);
}

static const struct ticket *ticket_of(const struct entry *e)
{
    return &e->grant.lease.ticket;
}

struct entry *ledger_find(const struct agent *a, const struct ticket *t, enum lease_state state)
{
    VEC_EACH (e, &a->live)
        if ((*e)->grant.lease.state == state && ticket_same_grant(ticket_of(*e), t))
            return *e;
    return NULL;
}

struct entry *ledger_find_ended(const struct agent *a, const struct ticket *t)
{
    for (size_t i = a->ended.n; i-- > 0;)
        if (ticket_same_grant(ticket_of(a->ended.items[i]), t))
            return a->ended.items[i];
    return NULL;
}

bool ledger_knows_id(const struct agent *a, const struct ticket *t)
{
    VEC_EACH (e, &a->live)
        if (ticket_same_id(ticket_of(*e), t))
            return true;
    VEC_EACH (e, &a->ended)
        if (ticket_same_id(ticket_of(*e), t))
            return true;
    return false;
}

static struct entry *granted(const struct agent *a, const struct ticket *t)
{
    struct entry *e = ledger_find(a, t, LEASE_ACTIVE);
    return e ? e : ledger_find_ended(a, t);
}

struct lease ledger_view(const struct agent *a, const struct ticket *t)
{
    const struct entry *e = granted(a, t);
    e = e ? e : ledger_find(a, t, LEASE_HELD);
    struct lease lease = e ? e->grant.lease : (struct lease){.ticket = *t, .state = LEASE_GONE};
    lease.for_job = e && e->grant.purpose != PURPOSE_LEASE;
    lease.left_ms = e ? GREATER(e->grant.ends_at - agent_now(a), 0) : 0;
    if (lease.state == LEASE_ACTIVE && e->idleness.idle)
        lease.idle_ms = agent_now(a) - e->idleness.since_at;
    const struct entry *renewal = lease.state == LEASE_ACTIVE ? ledger_find(a, t, LEASE_HELD) : NULL;
    if (renewal) {
        lease.growth = amounts_less(renewal->grant.lease.demand.amounts, lease.demand.amounts);
        lease.gpu_growth = (uint32_t)less_or_zero(renewal->grant.lease.demand.gpus, lease.demand.gpus);
    }
    TEXT_COPY(lease.place.site, a->node->settings.self.site);
    TEXT_COPY(lease.place.host, a->node->settings.self.name);
    return lease;
}

uint64_t ledger_save(struct agent *a, const struct ticket *t)
{
    const struct entry *e = ledger_find(a, t, LEASE_HELD);
    e = e && e->batch ? e : granted(a, t);
    if (!e)
        return journal_erase(&a->node->journal, ticket_key("lease", t).text);
    struct grant grant = audit_grant_to_store(a, e);
    if (grant.lease.state == LEASE_HELD)
        grant.lease.state = LEASE_ACTIVE;
    return journal_put(&a->node->journal, ticket_key("lease", t).text, &(struct record){.grant = &grant});
}

/* Takes the entry out of whichever list has it. */
static void unlist(struct agent *a, const struct entry *e)
{
    roster_leave(a, e);
    if (e->grant.lease.state == LEASE_ACTIVE)
        gpus_note_holder(a, &e->grant);
    entry_list *list = lease_has_ended(e->grant.lease.state) ? &a->ended : &a->live;
    size_t i = 0;
    while (list->items[i] != e)
        i++;
    VEC_REMOVE(list, i);
    VEC_PUSH(&a->changed, *ticket_of(e));
}

/* Returns the batch that stores the change, or 0 for a hold that was never stored. */
static uint64_t drop(struct agent *a, struct entry *e)
{
    unlist(a, e);
    uint64_t batch = e->grant.lease.state != LEASE_HELD || e->batch ? ledger_save(a, ticket_of(e)) : 0;
    if (e->grant.lease.state == LEASE_ACTIVE)
        runs_follow_lease(a, ticket_of(e));
    entry_free(e);
    return batch;
}

static int by_order(const void *left, const void *right)
{
    return COMPARE((*(struct entry *const *)left)->grant.order, (*(struct entry *const *)right)->grant.order);
}

static int by_end(const void *left, const void *right)
{
    return COMPARE((*(struct entry *const *)left)->grant.ends_at,
                   (*(struct entry *const *)right)->grant.ends_at);
}

static void insert_sorted(struct entry **items, size_t n, int (*compare)(const void *, const void *))
{
    for (size_t i = n - 1; i > 0 && compare(&items[i - 1], &items[i]) > 0; i--) {
        struct entry *later = items[i - 1];
        items[i - 1] = items[i];
        items[i] = later;
    }
}

void ledger_restore(struct agent *a, const struct grant *grant)
{
    struct entry *e = alloc_array(1, sizeof *e);
    e->grant = *grant;
    e->grant.members = alloc_copy(grant->members, grant->n_members * sizeof *grant->members);
    a->last_order = GREATER(a->last_order, grant->order);
    roster_restore(a, grant);
    if (lease_has_ended(grant->lease.state)) {
        VEC_PUSH(&a->ended, e);
        insert_sorted(a->ended.items, a->ended.n, by_end);
    } else {
        e->grant.lease.state = LEASE_ACTIVE;
        VEC_PUSH(&a->live, e);
        insert_sorted(a->live.items, a->live.n, by_order);
    }
    /* The first release did not store when a term began. */
    if (!e->grant.term.began_at)
        e->grant.term = (struct audit_term){GREATER(grant->ends_at - grant->lease.demand.duration_ms, 0),
                                            .cgroup_seen = grant->score.covered[0] > 0};
    e->slot.rebooted = a->past.skipped_ms > 0;
    /* The jump rests on the wall clock, which must not shorten a lease. */
    if (a->past.skipped_ms) {
        e->grant.ends_at += a->past.skipped_ms;
        ledger_save(a, ticket_of(e));
    }
}

void ledger_free(struct agent *a)
{
    VEC_EACH (e, &a->live)
        entry_free(*e);
    VEC_EACH (e, &a->ended)
        entry_free(*e);
    VEC_FREE(&a->live);
    VEC_FREE(&a->ended);
}

static uint64_t pick_gpus(const struct agent *a, const struct ticket *t, uint64_t own, const struct demand *d)
{
    if (!d->gpus)
        return 0;
    struct claims others = capacity_claims(a, t, true);
    VEC_FREE(&others.demands);
    return gpus_pick(a, d, own, others.gpu_mask).mask;
}

struct entry *ledger_hold(struct agent *a, const struct ticket *t, const struct demand *d, const char *cgroup,
                          enum purpose purpose, bool proven)
{
    const struct entry *renewed = ledger_find(a, t, LEASE_ACTIVE);
    struct entry *e = alloc_array(1, sizeof *e);
    e->grant.lease = (struct lease){.ticket = *t, .place.proven = proven, .state = LEASE_HELD, .demand = *d};
    TEXT_COPY(e->grant.lease.place.site, a->node->settings.self.site);
    TEXT_COPY(e->grant.lease.place.host, a->node->settings.self.name);
    e->grant.lease.place.gpu_mask = pick_gpus(a, t, renewed ? renewed->grant.lease.place.gpu_mask : 0, d);
    TEXT_COPY(e->grant.cgroup, cgroup[0] || !renewed ? cgroup : renewed->grant.cgroup);
    e->grant.purpose = purpose;
    /* Renewing alone does not make a lease busy, but asking for more gives its holder time to start. */
    if (renewed && amounts_cover(renewed->grant.lease.demand.amounts, d->amounts)) {
        e->idleness = renewed->idleness;
        e->grant.lease.cut = renewed->grant.lease.cut;
    }
    e->grant.lease.verdict = audit_can_judge(a, &e->grant) ? VERDICT_PENDING : VERDICT_UNKNOWN;
    e->grant.order = ++a->last_order;
    e->grant.ends_at = agent_now(a) + HOLD_MS;
    VEC_PUSH(&a->live, e);
    VEC_PUSH(&a->changed, *t);
    return e;
}

uint64_t ledger_commit(struct agent *a, struct entry *hold, const struct place *members, size_t n_members)
{
    if (hold->batch)
        return hold->batch;
    hold->grant.members = alloc_copy(members, n_members * sizeof *members);
    hold->grant.n_members = n_members;
    audit_lease_begin(a, hold);
    hold->grant.ends_at = agent_now(a) + hold->grant.lease.demand.duration_ms;
    hold->batch = a->node->journal.taken + 1;
    past_save_clock(&a->past, agent_now(a));
    return ledger_save(a, ticket_of(hold));
}

static void activate(struct agent *a, struct entry *hold)
{
    struct entry *replaced = granted(a, ticket_of(hold));
    if (replaced) {
        audit_lease_renew(a, replaced, hold);
        unlist(a, replaced);
        entry_free(replaced);
    }
    hold->grant.lease.state = LEASE_ACTIVE;
    hold->batch = 0;
    VEC_PUSH(&a->changed, *ticket_of(hold));
    runs_follow_lease(a, ticket_of(hold));
}

void ledger_stored(struct agent *a, uint64_t batch, bool stored)
{
    for (size_t i = 0; i < a->live.n;) {
        struct entry *e = a->live.items[i++];
        if (!e->batch || e->batch > batch)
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
    audit_lease_end(a, e, at);
    unlist(a, e);
    e->grant.lease.state = how;
    e->grant.ends_at = at + REMEMBER_MS;
    VEC_PUSH(&a->ended, e);
    runs_follow_lease(a, ticket_of(e));
    return ledger_save(a, ticket_of(e));
}

uint64_t ledger_abort(struct agent *a, const struct ticket *t, bool lease_too)
{
    struct entry *hold = ledger_find(a, t, LEASE_HELD);
    uint64_t batch =
        hold && (lease_too || (!hold->batch && ticket_of(hold)->term == t->term)) ? drop(a, hold) : 0;
    struct entry *lease = lease_too ? ledger_find(a, t, LEASE_ACTIVE) : NULL;
    return lease ? drop(a, lease) : batch;
}

uint64_t ledger_release(struct agent *a, const struct ticket *t)
{
    struct entry *hold = ledger_find(a, t, LEASE_HELD);
    uint64_t batch = hold ? drop(a, hold) : 0;
    struct entry *lease = ledger_find(a, t, LEASE_ACTIVE);
    return lease ? end_lease(a, lease, LEASE_RELEASED, agent_now(a)) : batch;
}

int64_t ledger_expire(struct agent *a)
{
    int64_t now_at = agent_now(a), next_at = NEVER;
    for (size_t i = a->live.n; i-- > 0;) {
        struct entry *e = a->live.items[i];
        if (e->batch)
            continue;
        if (e->grant.ends_at > now_at)
            next_at = LESSER(next_at, e->grant.ends_at);
        else if (e->grant.lease.state == LEASE_HELD)
            drop(a, e);
        else
            end_lease(a, e, LEASE_EXPIRED, e->grant.ends_at);
    }
    while (a->ended.n && (a->ended.n > ENDED_MAX || a->ended.items[0]->grant.ends_at <= now_at))
        drop(a, a->ended.items[0]);
    return next_at;
}
