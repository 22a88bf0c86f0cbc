/* Each hold, against fresh quotes. The sums and the rules are written out here, and use nothing of the code
 * that admits. */
#include "sim/chaos/grants.h"

const struct entry *hold_renews(const struct agent *a, const struct entry *hold)
{
    return ledger_find(&a->ledger, &hold->grant.lease.ticket, LEASE_ACTIVE);
}

static int64_t left_ms(const struct agent *a, const struct entry *e)
{
    const struct lease *lease = &e->grant.lease;
    return lease->state == LEASE_HELD ? lease->demand.duration_ms
                                      : GREATER(e->grant.ends_at - agent_now(a), 1);
}

static int64_t lead_ms(const struct agent *a, const struct entry *e)
{
    return GREATER(e->grant.starts_at - agent_now(a), 0);
}

static int64_t end_ms(const struct agent *a, const struct entry *e)
{
    return left_ms(a, e) + (e->grant.lease.state == LEASE_HELD ? lead_ms(a, e) : 0);
}

/* Neighbours may overlap by a moment. */
static int64_t begin_ms(const struct agent *a, const struct entry *e)
{
    int64_t slack_ms = LESSER(2 * SECOND_MS, e->grant.lease.demand.duration_ms / 10);
    return lead_ms(a, e) ? lead_ms(a, e) + slack_ms : 0;
}

static bool takes_at(const struct agent *a, const struct entry *e, int64_t at_ms)
{
    return begin_ms(a, e) <= at_ms && at_ms < end_ms(a, e);
}

static bool overlap(const struct agent *a, const struct entry *one, const struct entry *other)
{
    return takes_at(a, one, begin_ms(a, other)) || takes_at(a, other, begin_ms(a, one));
}

static bool grows(const struct entry *renewed, const struct entry *hold)
{
    return !renewed || !amounts_cover(renewed->grant.lease.demand.amounts, hold->grant.lease.demand.amounts);
}

static bool only_shrinks(const struct agent *a, const struct entry *hold)
{
    const struct entry *renewed = hold_renews(a, hold);
    return !grows(renewed, hold) && left_ms(a, renewed) >= left_ms(a, hold);
}

bool hold_asks_for_more(const struct agent *a, const struct entry *hold)
{
    return hold->grant.purpose ? grows(hold_renews(a, hold), hold) : !only_shrinks(a, hold);
}

bool host_lost_lease(const struct trial *t, const struct trial_host *h, const struct ticket *ticket)
{
    return trial_lost(t, h->machine, ticket_key("lease", ticket).text) || trial_lost(t, h->machine, "clock");
}

static bool is_same_grant(const struct entry *a, const struct entry *b)
{
    return ticket_same_grant(&a->grant.lease.ticket, &b->grant.lease.ticket);
}

/* With the hold, that long from now. A lease and its renewal count once, at the larger. Tasks with deadlines
 * take turns on one pool of cores, and a new one answers for the pool that it asks for. */
static struct amounts total_with(const struct agent *a, const struct entry *hold, int64_t at_ms)
{
    struct amounts sum = {0};
    uint64_t pool = 0, side_by_side = 0;
    VEC_EACH (each, &a->ledger.live) {
        const struct entry *e = *each, *renewed = hold_renews(a, e);
        struct amounts own = e->grant.lease.demand.amounts;
        if (e != hold && (is_same_grant(e, hold) || !takes_at(a, e, at_ms)))
            continue;
        if (e != hold && renewed && renewed != e && takes_at(a, renewed, at_ms))
            own = amounts_less(own, renewed->grant.lease.demand.amounts);
        if (e->grant.schedule_entry.due_at) {
            pool = GREATER(pool, e->grant.schedule_entry.capacity);
            side_by_side += own.of[RESOURCE_CPU];
            own.of[RESOURCE_CPU] = 0;
        }
        sum = amounts_add(sum, own);
    }
    sum.of[RESOURCE_CPU] +=
        hold->grant.schedule_entry.due_at ? hold->grant.schedule_entry.capacity : LESSER(pool, side_by_side);
    return sum;
}

/* A quoter only remembers what saves work, which holds for one life of an agent. */
struct quoters {
    struct quoter *of[TRIAL_HOSTS_MAX];
    uint64_t runs[TRIAL_HOSTS_MAX];
};

static struct quoter *quoter_for(struct quoters *all, const struct trial_host *h)
{
    if (!all->of[h->index] || all->runs[h->index] != h->machine->run) {
        quoter_destroy(all->of[h->index]);
        all->of[h->index] = quoter_create(h->machine->agent.method);
        all->runs[h->index] = h->machine->run;
    }
    return all->of[h->index];
}

struct inspection {
    struct trial *trial;
    const struct trial_host *host;
    const struct entry *hold;
    struct quoter *quoter;
};

/* The total must be within the quote on the terms of `owed`, in what both it and the hold use. One resource
 * may go as far as its stretched quote. */
static void check_within(const struct inspection *x, const struct entry *owed)
{
    static const struct error_table none;
    const struct agent *a = agent_of(x->host);
    const struct demand *d = &owed->grant.lease.demand;
    int64_t from_ms = GREATER(lead_ms(a, owed), lead_ms(a, x->hold)),
            slot_ms = timeline_slot_ms(&a->host.timeline);
    struct amounts totals = total_with(a, x->hold, GREATER(begin_ms(a, owed), begin_ms(a, x->hold)));
    struct quote_terms terms = {.lead_ms = from_ms < slot_ms ? 0 : from_ms + agent_now(a) % slot_ms,
                                .duration_ms = LESSER(end_ms(a, owed), end_ms(a, x->hold)) - from_ms,
                                .confidence = x->host->machine->agent.confidence};
    EACH_RESOURCE (r)
        terms.availability[r] = d->amounts.of[r] ? d->availability : 0;
    struct quote_host host = capacity_quote_host(&a->capacity);
    struct quote quote = quoter_quote(
        x->quoter, &host, a->capacity.site_errors ? a->capacity.site_errors->m.errors : &none, &terms);
    bool one_stretched = false;
    EACH_RESOURCE (r) {
        uint64_t total = totals.of[r];
        if (!d->amounts.of[r] || !x->hold->grant.lease.demand.amounts.of[r] || total <= quote.amounts.of[r])
            continue;
        if (one_stretched || total > quote.stretched.of[r])
            trial_violation(x->trial, "%s granted %s, which makes %s of %s, over %s quote of %s for %s",
                            x->host->machine->address, x->hold->grant.lease.ticket.id,
                            resources[r].format(total).text, resources[r].name,
                            owed == x->hold ? "its own" : "an earlier lease's",
                            resources[r].format(quote.amounts.of[r]).text, owed->grant.lease.ticket.id);
        one_stretched = true;
    }
}

static void check_gpus(struct trial *t, const struct trial_host *h, const struct entry *hold)
{
    const struct lease *lease = &hold->grant.lease;
    uint64_t taken = 0;
    VEC_EACH (e, &agent_of(h)->ledger.live)
        taken |=
            is_same_grant(*e, hold) || !overlap(agent_of(h), *e, hold) ? 0 : (*e)->grant.lease.place.gpu_mask;
    if (taken & lease->place.gpu_mask || lease->place.gpu_mask >> h->machine->agent.inventory.gpus)
        trial_violation(t, "%s gave %s a GPU that it does not have free", h->machine->address,
                        lease->ticket.id);
}

static void held(struct trial *t, void *state, struct trial_host *h, const struct entry *hold)
{
    const struct agent *a = agent_of(h);
    check_gpus(t, h, hold);
    if (only_shrinks(a, hold) || (hold->grant.purpose && !hold_asks_for_more(a, hold)))
        return; /* It promises nothing new. */
    struct inspection x = {t, h, hold, quoter_for(state, h)};
    check_within(&x, hold);
    VEC_EACH (e, &a->ledger.live)
        if (!is_same_grant(*e, hold) && overlap(a, *e, hold))
            check_within(&x, *e);
}

static void free_state(void *state)
{
    struct quoters *all = state;
    for (size_t i = 0; i < TRIAL_HOSTS_MAX; i++)
        quoter_destroy(all->of[i]);
}

const struct workload grants_workload = {sizeof(struct quoters), .held = held, .free = free_state};
