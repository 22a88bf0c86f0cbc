/* Verdicts on leases, where what was free leaves no doubt; and that each reaches the audit. `ogive-sim audit`
 * checks the confidence that they add up to. */
#include "sim/chaos/trial.h"

/* Long enough for two samples. */
#define NOTICED_MS (5 * SECOND_MS)

struct watched_lease {
    const struct trial_host *host;
    struct ticket ticket;
    uint64_t host_run;
    bool renewed, disturbed; /* The second if its agent stopped, froze or got no samples. */
    bool crowded;            /* At some time the host had less free than all its leases together. */
    bool starved;            /* It had less memory free than this one alone, and for long enough. */
    bool frozen;             /* Its job was. */
    int64_t fed_ms;
};

struct verdicts {
    VEC(struct watched_lease) leases;
};

static void granted(struct trial *t, void *state, struct trial_host *h, const struct entry *e)
{
    struct verdicts *v = state;
    const struct ticket *ticket = &e->grant.lease.ticket;
    VEC_EACH (l, &v->leases) {
        if (l->host == h && ticket_same_grant(&l->ticket, ticket)) {
            l->renewed = true;
            return;
        }
    }
    /* It may have been committed well before it was stored, or before its host restarted. Or it carries
     * on a term whose end a crash made the host forget. */
    int64_t age_ms = agent_now(agent_of(h)) -
                     LESSER(e->grant.ends_at - e->grant.lease.demand.duration_ms, e->grant.term.began_at);
    const struct node *node = h->machine->node;
    VEC_PUSH(&v->leases,
             (struct watched_lease){h, *ticket, h->machine->run,
                                    .disturbed = age_ms > SECOND_MS || node->now_ms == node->started_ms,
                                    .fed_ms = t->world->now_ms});
}

static void watch(const struct trial *t, struct watched_lease *l)
{
    const struct machine *m = l->host->machine;
    int64_t now_ms = t->world->now_ms;
    l->disturbed |= m->run != l->host_run || m->frozen_until_ms > now_ms;
    const struct hosted_run *run = m->node ? runs_find(&agent_of(l->host)->runs, &l->ticket) : NULL;
    l->frozen |= run && runs_frozen_ms(&agent_of(l->host)->runs, run) > 0;
    /* When a short freeze follows a long one, the host runs again but its next sample waits for the long one.
     */
    if (!l->disturbed)
        l->disturbed = agent_now(agent_of(l->host)) - agent_of(l->host)->host.sampled_at > NOTICED_MS;
    const struct entry *own =
        l->disturbed ? NULL : ledger_find(&agent_of(l->host)->ledger, &l->ticket, LEASE_ACTIVE);
    if (own && own->grant.starts_at > agent_now(agent_of(l->host)))
        l->fed_ms = now_ms;
    if (!own)
        return;
    struct amounts all = {0}, free = {0};
    VEC_EACH (e, &agent_of(l->host)->ledger.live)
        all = amounts_add(all, (*e)->grant.lease.demand.amounts);
    free.of[RESOURCE_CPU] = load_free(m, RESOURCE_CPU, now_ms);
    free.of[RESOURCE_MEMORY] = load_free(m, RESOURCE_MEMORY, now_ms);
    l->crowded |= !amounts_cover(free, all);
    /* What an agent cannot store, a crash may make it forget. */
    bool can_store = !m->disk_full && m->disk_delay_ms < NOTICED_MS / 10;
    /* A job that holds its memory has it, however much more its host wants. */
    uint64_t has = GREATER(free.of[RESOURCE_MEMORY], run ? run->used.of[RESOURCE_MEMORY] : 0);
    if (!can_store || has >= own->grant.lease.demand.amounts.of[RESOURCE_MEMORY])
        l->fed_ms = now_ms;
    l->starved |= now_ms - l->fed_ms >= NOTICED_MS;
}

static enum cause cause_of(const struct watched_lease *l)
{
    const struct hosted_run *r = runs_find(&agent_of(l->host)->runs, &l->ticket);
    VEC_EACH (p, &l->host->machine->processes)
        if (r && text_equal((*p)->name, r->record.name))
            return process_ending(*p).cause;
    return CAUSE_NONE;
}

static void check_verdict(struct trial *t, const struct watched_lease *l, const struct lease *ended)
{
    enum verdict verdict = ended->verdict;
    bool gave_way = l->frozen || cause_of(l) == CAUSE_MOVED || ended->cut == CUT_DRAINED;
    const struct machine *m = l->host->machine;
    bool evicted = cause_of(l) == CAUSE_EVICTED,
         one_slot = m->agent.inventory.slot_s * SECOND_MS > t->world->now_ms;
    const char *flaw = NULL;
    if (verdict == VERDICT_PENDING)
        flaw = "it has ended";
    else if (evicted && verdict != VERDICT_BROKEN)
        flaw = "its job was evicted";
    else if (verdict == VERDICT_KEPT && l->starved && one_slot && !l->renewed)
        flaw = "its memory was not there";
    else if (verdict == VERDICT_KEPT && l->frozen && one_slot && !l->renewed && !l->disturbed)
        flaw = "its job was frozen";
    else if (verdict == VERDICT_BROKEN && !evicted && !gave_way && cause_of(l) != CAUSE_LOST && !l->crowded &&
             !l->disturbed)
        flaw = "there was always room";
    if (flaw)
        trial_violation(t, "%s calls %s %s, though %s", m->address, l->ticket.id, verdict_name(verdict),
                        flaw);
    if (verdict != VERDICT_UNKNOWN)
        trial_count(t, "verdicts");
}

static void changed(struct trial *t, void *state, struct trial_host *h)
{
    struct verdicts *v = state;
    for (size_t i = v->leases.n; i-- > 0;) {
        struct watched_lease *l = &v->leases.items[i];
        if (l->host != h)
            continue;
        watch(t, l);
        if (ledger_find(&agent_of(h)->ledger, &l->ticket, LEASE_ACTIVE))
            continue;
        const struct entry *ended = ledger_find_ended(&agent_of(h)->ledger, &l->ticket);
        if (ended && !trial_lost(t, h->machine, ""))
            check_verdict(t, l, &ended->grant.lease);
        VEC_REMOVE(&v->leases, i);
    }
}

static void poll(struct trial *t, void *state)
{
    struct verdicts *v = state;
    VEC_EACH (l, &v->leases)
        watch(t, l);
}

static void check_audit(struct trial *t, const struct answer *a, const struct trial_host *h)
{
    uint32_t broken = 0, audited = 0;
    bool listed = false;
    VEC_EACH (e, &agent_of(h)->ledger.ended)
        broken += (*e)->grant.lease.verdict == VERDICT_BROKEN;
    for (size_t i = 0; i < a->audit.n_rows; i++) {
        if (!text_equal(a->audit.rows[i].host, h->machine->self.name))
            continue;
        listed = true;
        for (size_t j = 0; j < a->audit.rows[i].n_tallies; j++)
            audited += a->audit.rows[i].tallies[j].shadow ? 0 : a->audit.rows[i].tallies[j].broken;
    }
    if (!listed || (audited < broken && !trial_lost(t, h->machine, "")))
        trial_violation(t, "the audit has %u of the %u broken leases of %s", audited, broken,
                        h->machine->address);
}

static void finish(struct trial *t, void *state)
{
    (void)state;
    const struct answer *a =
        trial_ask(PICK(t, &t->schedulers), trial_viewer(), (struct query){.op = OP_AUDIT});
    VEC_EACH (h, &t->hosts)
        check_audit(t, a, *h);
}

static void free_state(void *state)
{
    struct verdicts *v = state;
    VEC_FREE(&v->leases);
}

const struct workload verdicts_workload = {sizeof(struct verdicts), .poll = poll,     .granted = granted,
                                           .changed = changed,      .finish = finish, .free = free_state};
