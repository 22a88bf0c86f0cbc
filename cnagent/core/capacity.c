/* What the host can grant: its quotes, less its leases, within its limits. */
#include <math.h>

#include "cnagent/core/runs.h"

enum { STALE_SAMPLES = 5, STALE_MS = 5000, LOWEST_PERCENT = 50 };

/* A lease and its renewal take the larger of each amount, not the sum. */
static void add_claim(const struct agent *a, const struct entry *e, bool for_schedule, struct claims *claims)
{
    const struct lease *lease = &e->grant.lease;
    struct demand d = lease->demand;
    d.amounts = roster_amounts(a, e);
    /* The schedule's cores are what is being worked out. A token amount keeps the lease's terms in force. */
    if (for_schedule && e->grant.schedule_entry.due_at) {
        d.amounts.of[RESOURCE_CPU] = 1;
        claims->tokens++;
    }
    const struct entry *renewed =
        lease->state == LEASE_HELD ? ledger_find(a, &lease->ticket, LEASE_ACTIVE) : NULL;
    if (renewed)
        d.amounts = amounts_less(d.amounts, renewed->grant.lease.demand.amounts);
    if (lease->state == LEASE_ACTIVE)
        d.duration_ms = GREATER(e->grant.ends_at - agent_now(a), 1);
    VEC_PUSH(&claims->demands, d);
    claims->held = amounts_add(claims->held, d.amounts);
    claims->gpu_mask |= lease->place.gpu_mask;
}

static struct claims claims_of(const struct agent *a, const struct ticket *except, bool with_holds,
                               bool for_schedule)
{
    struct claims claims = {0};
    VEC_EACH (e, &a->live) {
        const struct lease *lease = &(*e)->grant.lease;
        bool counts = with_holds || lease->state == LEASE_ACTIVE || (*e)->batch;
        if (counts && !(except && ticket_same_grant(&lease->ticket, except)))
            add_claim(a, *e, for_schedule, &claims);
    }
    return claims;
}

struct claims capacity_claims(const struct agent *a, const struct ticket *except, bool with_holds)
{
    return claims_of(a, except, with_holds, false);
}

const char *capacity_closed(const struct agent *a)
{
    if (agent_now(a) < a->quarantine.ends_at)
        return "damaged_state";
    if (a->drained)
        return "drained";
    if (a->node->store_failure.text[0])
        return "storage";
    bool stale = agent_now(a) - a->sampled_at > STALE_SAMPLES * a->settings.sample_ms + STALE_MS;
    return !a->measured || stale ? "no_data" : NULL;
}

struct quote_host capacity_quote_host(const struct agent *a)
{
    struct quote_host host = {.size = a->total, .now = a->background, .site_edition = a->site_editions + 1};
    EACH_RESOURCE (r)
        host.past[r] = history_series(&a->past.history, r);
    return host;
}

struct room capacity_room(const struct agent *a, const struct claims *claims, const struct demand *d)
{
    static const struct error_table none;
    struct quote_host host = capacity_quote_host(a);
    struct admission admission = {
        .quoter = a->quoter,
        .host = &host,
        .site = a->site_errors ? a->site_errors->m.errors : &none,
        .confidence = a->settings.confidence,
        .live = claims->demands.items,
        .n_live = claims->demands.n,
    };
    return admit_room(&admission, d);
}

/* Why no smaller amounts would do either. */
static const char *barred(const struct agent *a, const struct request *r)
{
    const struct inventory *inventory = &a->settings.inventory;
    if (!request_selects(r, a->node->settings.self.name, inventory->labels, inventory->n_labels))
        return "label";
    return capacity_closed(a);
}

struct assessment capacity_assess(const struct agent *a, const struct request *r, const struct ticket *except,
                                  bool with_holds)
{
    bool timed = r->timing.deadline_ms;
    struct claims claims = claims_of(a, except, with_holds, timed);
    struct demand d = r->demand;
    d.duration_ms = LESSER(d.duration_ms, a->settings.max_lease_ms);
    struct demand quoted = timed ? roster_demand(a, d) : d;
    const struct entry *renewed = except ? ledger_find(a, except, LEASE_ACTIVE) : NULL;
    struct gpu_pick gpus =
        gpus_pick(a, &d, renewed ? renewed->grant.lease.place.gpu_mask : 0, claims.gpu_mask);
    struct assessment result = {barred(a, r), capacity_room(a, &claims, &quoted), .gpus = gpus.room};
    result.room.proven &= gpus.proven;
    VEC_FREE(&claims.demands);
    result.room.held.of[RESOURCE_CPU] = less_or_zero(result.room.held.of[RESOURCE_CPU], claims.tokens);
    if (timed)
        result.bid = roster_bid(a, r, result.room.left.of[RESOURCE_CPU], with_holds);
    /* Memory that would get a job evicted is of no use to it. */
    uint64_t *memory = &result.room.left.of[RESOURCE_MEMORY];
    uint64_t taken = result.room.held.of[RESOURCE_MEMORY] + upkeep_memory_floor(a);
    if (r->purpose)
        *memory = LESSER(*memory, less_or_zero(a->background.of[RESOURCE_MEMORY], taken));
    enum resource lacking = amounts_short(result.room.left, d.amounts);
    if (result.refusal)
        return result;
    if (r->proven && !result.room.proven)
        result.refusal = "unproven";
    else if (result.gpus < d.gpus)
        result.refusal = "gpu";
    else if (lacking < RESOURCE_COUNT)
        result.refusal = resources[lacking].name;
    else if (d.duration_ms < r->demand.duration_ms && r->purpose != PURPOSE_OPEN_JOB)
        result.refusal = "duration";
    else if (timed && !result.bid.fits)
        result.refusal = "deadline";
    return result;
}

/* A little under `room`, so that it still fits a moment later, and in figures that are easy to type. */
static uint64_t round_offer(enum resource r, uint64_t room)
{
    double amount = 0.98 * (double)room, unit = 1;
    if (r == RESOURCE_MEMORY || r == RESOURCE_DISK)
        while (amount >= 1024 * unit)
            unit *= 1024;
    double step = unit * pow(10, floor(log10(fmax(amount / unit, 1))) - 1);
    return amount < 10 ? 0 : (uint64_t)(floor(amount / step) * step);
}

/* The highest whole percentage below the one asked at which the full amounts fit, or 0. */
static double best_availability(const struct agent *a, struct request r)
{
    int fits = LOWEST_PERCENT - 1, fails = (int)ceil(100 * r.demand.availability - 1e-9);
    while (fails - fits > 1) {
        int percent = fits < LOWEST_PERCENT ? LOWEST_PERCENT : (fits + fails) / 2;
        r.demand.availability = percent / 100.0;
        *(capacity_assess(a, &r, NULL, true).refusal ? &fails : &fits) = percent;
    }
    return fits < LOWEST_PERCENT ? 0 : fits / 100.0;
}

bool capacity_offer(const struct agent *a, const struct request *r, struct offer *out)
{
    struct assessment now = capacity_assess(a, r, NULL, true);
    if (barred(a, r) || (r->proven && !now.room.proven))
        return false;
    *out = (struct offer){.demand = r->demand, .count = 1};
    TEXT_COPY(out->site, a->node->settings.self.site);
    out->demand.duration_ms = LESSER(r->demand.duration_ms, a->settings.max_lease_ms);
    out->demand.gpus = LESSER(r->demand.gpus, now.gpus);
    EACH_RESOURCE (each)
        if (now.room.left.of[each] < r->demand.amounts.of[each])
            out->demand.amounts.of[each] = round_offer(each, now.room.left.of[each]);
    out->holds = now.refusal ? best_availability(a, *r) : r->demand.availability;
    return out->holds > 0 || demand_closeness(&r->demand, out->demand.amounts, out->demand.gpus) > 0;
}
