#include "cnagent/core/ledger.h"

void ledger_entry_free(struct entry *e)
{
    free((void *)e->grant.members);
    free(e);
}

struct entry *ledger_find(const struct ledger *l, const struct ticket *t, enum lease_state state)
{
    VEC_EACH (e, &l->live)
        if ((*e)->grant.lease.state == state && ticket_same_grant(&(*e)->grant.lease.ticket, t))
            return *e;
    return NULL;
}

static uint64_t id_digest(const struct ticket *t)
{
    return hash_text(hash_text(0, t->owner), t->id) | 1;
}

struct entry *ledger_find_ended(const struct ledger *l, const struct ticket *t)
{
    struct entry *e = idmap_get(&l->ended_by_id, id_digest(t));
    while (e && !ticket_same_grant(&e->grant.lease.ticket, t))
        e = e->earlier_alike;
    return e;
}

bool ledger_knows_id(const struct ledger *l, const struct ticket *t)
{
    VEC_EACH (e, &l->live)
        if (ticket_same_id(&(*e)->grant.lease.ticket, t))
            return true;
    for (const struct entry *e = idmap_get(&l->ended_by_id, id_digest(t)); e; e = e->earlier_alike)
        if (ticket_same_id(&e->grant.lease.ticket, t))
            return true;
    return false;
}

struct entry *ledger_find_granted(const struct ledger *l, const struct ticket *t)
{
    struct entry *e = ledger_find(l, t, LEASE_ACTIVE);
    return e ? e : ledger_find_ended(l, t);
}

size_t ledger_remainder(const struct ledger *l, const struct entry *e, struct demand parts[PHASES_MAX])
{
    struct demand d = e->grant.lease.demand;
    d.lead_ms = ledger_lead_ms(l, e);
    bool counts_down = e->grant.lease.state == LEASE_ACTIVE && !d.lead_ms;
    return demand_remainder(&d, counts_down ? e->grant.ends_at - host_now(l->host) : demand_end_ms(&d),
                            parts);
}

struct lease ledger_view(const struct ledger *l, const struct ticket *t)
{
    const struct entry *e = ledger_find_granted(l, t);
    e = e ? e : ledger_find(l, t, LEASE_HELD);
    struct lease lease = e ? e->grant.lease : (struct lease){.ticket = *t, .state = LEASE_GONE};
    lease.for_job = e && e->grant.purpose != PURPOSE_LEASE;
    lease.left_ms = e ? GREATER(e->grant.ends_at - host_now(l->host), 0) : 0;
    lease.demand.lead_ms = e && !lease_has_ended(lease.state) ? ledger_lead_ms(l, e) : 0;
    if (lease.state == LEASE_ACTIVE && e->idleness.idle)
        lease.idle_ms = host_now(l->host) - e->idleness.since_at;
    /* A renewal may still be committed after the lease has run out. */
    const struct entry *renewal = lease.state != LEASE_HELD ? ledger_find(l, t, LEASE_HELD) : NULL;
    if (renewal) {
        struct demand has = lease.state == LEASE_ACTIVE ? lease.demand : (struct demand){0};
        lease.growth = amounts_less(renewal->grant.lease.demand.amounts, has.amounts);
        lease.gpu_growth = (uint32_t)less_or_zero(renewal->grant.lease.demand.gpus, has.gpus);
    }
    host_fill_place(l->host, &lease.place);
    return lease;
}

/* The whole state is stored each time, so the order of its changes cannot leave the store wrong. */
uint64_t ledger_save(struct ledger *l, const struct ticket *t)
{
    const struct entry *e = ledger_find(l, t, LEASE_HELD);
    e = e && e->transaction ? e : ledger_find_granted(l, t);
    if (!e)
        return journal_erase(&l->host->node->journal, ticket_key("lease", t).text);
    struct grant grant = e->grant;
    /* A slot that is sure to be a miss is stored as one, so that a restart cannot forget it. */
    if (!lease_has_ended(grant.lease.state) && open_slot_is_missed(&e->slot, &grant.lease.demand))
        open_slot_score(&e->slot, &grant, timeline_boundary_at(&l->host->timeline),
                        timeline_slot_ms(&l->host->timeline), l->host->settings.sample_ms);
    if (grant.lease.state == LEASE_HELD)
        grant.lease.state = LEASE_ACTIVE;
    return journal_put(&l->host->node->journal, ticket_key("lease", t).text,
                       &(struct record){.grant = &grant});
}

void ledger_add_ended(struct ledger *l, struct entry *e)
{
    uint64_t digest = id_digest(&e->grant.lease.ticket);
    e->earlier_alike = idmap_get(&l->ended_by_id, digest);
    idmap_put(&l->ended_by_id, digest, e);
    VEC_PUSH(&l->ended, e);
}

static void unindex(struct ledger *l, const struct entry *e)
{
    uint64_t digest = id_digest(&e->grant.lease.ticket);
    struct entry *first = idmap_get(&l->ended_by_id, digest), **link = &first;
    while (*link != e)
        link = &(*link)->earlier_alike;
    *link = e->earlier_alike;
    if (first)
        idmap_put(&l->ended_by_id, digest, first);
    else
        idmap_remove(&l->ended_by_id, digest);
}

void ledger_remove(struct ledger *l, const struct entry *e)
{
    if (lease_has_ended(e->grant.lease.state))
        unindex(l, e);
    VEC_DROP(lease_has_ended(e->grant.lease.state) ? &l->ended : &l->live, e);
    VEC_PUSH(&l->changed, e->grant.lease.ticket);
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

void ledger_restore(struct ledger *l, const struct grant *grant)
{
    struct entry *e = alloc_array(1, sizeof *e);
    e->grant = *grant;
    e->grant.members = alloc_copy(grant->members, grant->n_members * sizeof *grant->members);
    l->last_order = GREATER(l->last_order, grant->order);
    if (lease_has_ended(grant->lease.state)) {
        ledger_add_ended(l, e);
        insert_sorted(l->ended.items, l->ended.n, by_end);
    } else {
        e->grant.lease.state = LEASE_ACTIVE;
        VEC_PUSH(&l->live, e);
        insert_sorted(l->live.items, l->live.n, by_order);
    }
    /* The first release did not store when a term began. */
    if (!e->grant.term.began_at)
        e->grant.term = (struct audit_term){GREATER(grant->ends_at - grant->lease.demand.duration_ms, 0),
                                            .cgroup_seen = grant->score.covered[0] > 0};
    int64_t skipped_ms = l->host->timeline.skipped_ms;
    e->slot.rebooted = skipped_ms > 0 && !ledger_lead_ms(l, e);
    e->review_at = ledger_lead_ms(l, e) ? host_now(l->host) : 0;
    /* The jump rests on the wall clock, which must not shorten a lease. One that had not started keeps the
     * time that was asked for. */
    if (skipped_ms && grant->starts_at <= host_now(l->host) - skipped_ms) {
        e->grant.ends_at += skipped_ms;
        ledger_save(l, &e->grant.lease.ticket);
    }
}

void ledger_free(struct ledger *l)
{
    VEC_EACH (e, &l->live)
        ledger_entry_free(*e);
    VEC_EACH (e, &l->ended)
        ledger_entry_free(*e);
    VEC_FREE(&l->live);
    VEC_FREE(&l->ended);
    idmap_free(&l->ended_by_id);
    VEC_FREE(&l->changed);
}
