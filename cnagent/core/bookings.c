#include "cnagent/core/bookings.h"

#include "cnagent/core/owner.h"
#include "cnagent/core/queueing.h"
#include "common/model/reasons.h"

#define SHORTEST_REVIEW_MS (5 * SECOND_MS)
#define LONGEST_REVIEW_MS (15 * MINUTE_MS)

/* Each try costs a quote. After the first few that fail, the gaps between them grow. */
enum { TRIES_MAX = 24, TRIES_PER_GAP = 4, REVIEWS_PER_LEAD = 8 };

/* The next time after `at` at which more may be free: a whole hour, an opening, or the end of a lease. */
static int64_t next_chance_at(const struct agent *a, int64_t at)
{
    int64_t next_at = at + HOUR_MS - GREATER(host_wall_ms(&a->host, at), 0) % HOUR_MS;
    VEC_EACH (e, &a->ledger.live)
        if ((*e)->grant.lease.state == LEASE_ACTIVE && (*e)->grant.purpose != PURPOSE_OPEN_JOB &&
            (*e)->grant.ends_at > at)
            next_at = LESSER(next_at, (*e)->grant.ends_at);
    int64_t opens_at = owner_open_period(&a->host, at).from_at;
    return opens_at > at ? opens_at : next_at;
}

/* What needs no quote to tell. The usual week is rough, so it gets the benefit of a doubt. */
static bool is_worth_a_quote(const struct agent *a, const struct usual_week *week, const struct request *r)
{
    const struct demand *d = &r->demand;
    if (capacity_closed_for(&a->capacity, d) ||
        (r->purpose != PURPOSE_OPEN_JOB && capacity_longest_ms(&a->capacity, d) < d->duration_ms))
        return false;
    struct demand parts[PHASES_MAX];
    for (size_t i = demand_remainder(d, demand_end_ms(d), parts); i-- > 0;) {
        struct amounts usual = usual_week_during(week, a->host.total, parts[i].lead_ms, parts[i].duration_ms);
        EACH_RESOURCE (each)
            usual.of[each] = LESSER(usual.of[each] + usual.of[each] / 16, a->host.total.of[each]);
        if (!amounts_cover(amounts_less(usual, capacity_peak(&a->capacity, &parts[i])), parts[i].amounts))
            return false;
    }
    return true;
}

int64_t bookings_earliest_ms(const struct agent *a, const struct request *r)
{
    if (!amounts_cover(a->host.total, r->demand.amounts) || r->demand.gpus > a->host.settings.inventory.gpus)
        return 0;
    struct usual_week week = usual_week_of(capacity_quote_host(&a->capacity).past, a->host.total);
    struct request later = *r;
    int64_t now_at = agent_now(a), at = now_at + r->demand.lead_ms;
    for (int64_t tries = 0; tries < TRIES_MAX && (at = next_chance_at(a, at)) - now_at <= LEAD_MAX_MS;) {
        later.demand.lead_ms = at - now_at;
        if (!is_worth_a_quote(a, &week, &later))
            continue;
        const char *refusal = queueing_assess(a, &later, &(struct search_query){0}, true, NULL).refusal;
        if (!refusal)
            return later.demand.lead_ms;
        if (text_equal(refusal, "unproven"))
            break;
        at += (((int64_t)1 << (tries++ / TRIES_PER_GAP)) - 1) * HOUR_MS;
    }
    return 0;
}

int64_t bookings_leave_ms(const struct agent *a, const struct entry *lease, int64_t duration_ms,
                          bool may_lose_cpu)
{
    const struct lease *own = &lease->grant.lease;
    VEC_EACH (e, &a->ledger.live) {
        struct demand parts[PHASES_MAX];
        size_t n = (*e)->grant.starts_at || (*e)->grant.lease.demand.n_phases
                       ? ledger_remainder(&a->ledger, *e, parts)
                       : 0;
        for (const struct demand *part = parts; *e != lease && part != parts + n; part++) {
            struct request rest = {.demand = own->demand, .count = 1};
            /* Up to the end of its lease, the two were granted side by side. */
            rest.demand.lead_ms = GREATER(part->lead_ms, lease->grant.ends_at - agent_now(a));
            rest.demand.duration_ms = LESSER(duration_ms, demand_end_ms(part)) - rest.demand.lead_ms;
            if (rest.demand.duration_ms <= 0 || !part->lead_ms)
                continue;
            if (may_lose_cpu)
                rest.demand.amounts.of[RESOURCE_CPU] = 0;
            struct amounts left = capacity_assess(&a->capacity, &rest, &own->ticket, true).room.left;
            bool clashes = own->place.gpu_mask & (*e)->grant.lease.place.gpu_mask;
            EACH_RESOURCE (r)
                clashes |= part->amounts.of[r] && left.of[r] < rest.demand.amounts.of[r];
            if (clashes)
                duration_ms = rest.demand.lead_ms;
        }
    }
    return duration_ms;
}

static void set_doubt(struct agent *a, struct entry *e, const char *doubt)
{
    struct lease *lease = &e->grant.lease;
    if (text_equal(lease->doubt, doubt))
        return;
    int64_t lead_ms = ledger_lead_ms(&a->ledger, e);
    if (doubt[0])
        node_log(a->host.node, LOG_LEVEL_WARNING, "lease %s of %s starts in %s, and has become unlikely: %s",
                 lease->ticket.id, lease->ticket.owner, format_duration(lead_ms).text, reason_meaning(doubt));
    else if (lead_ms)
        node_log(a->host.node, LOG_LEVEL_INFO, "lease %s of %s is likely again", lease->ticket.id,
                 lease->ticket.owner);
    TEXT_COPY(lease->doubt, doubt);
    VEC_PUSH(&a->ledger.changed, lease->ticket);
    ledger_save(&a->ledger, &lease->ticket);
}

static void review(struct agent *a, struct entry *e)
{
    int64_t lead_ms = ledger_lead_ms(&a->ledger, e);
    if (!lead_ms) {
        set_doubt(a, e, "");
        VEC_PUSH(&a->ledger.changed, e->grant.lease.ticket);
        e->review_at = 0;
        return;
    }
    const char *doubt = capacity_doubt(&a->capacity, e);
    /* An agent that has just started, or cannot store, has learnt nothing about that time. */
    bool blind = doubt && (text_equal(doubt, "no_data") || text_equal(doubt, "storage"));
    if (!blind)
        set_doubt(a, e, doubt ? doubt : "");
    int64_t gap_ms = LESSER(GREATER(lead_ms / REVIEWS_PER_LEAD, SHORTEST_REVIEW_MS), LONGEST_REVIEW_MS);
    e->review_at = agent_now(a) + LESSER(blind ? SHORTEST_REVIEW_MS : gap_ms, lead_ms);
}

void bookings_review_soon(struct agent *a)
{
    VEC_EACH (e, &a->ledger.live)
        (*e)->review_at = LESSER((*e)->review_at, agent_now(a));
}

int64_t bookings_run(struct agent *a)
{
    int64_t next_at = NEVER;
    VEC_EACH (each, &a->ledger.live) {
        struct entry *e = *each;
        if (e->grant.lease.state != LEASE_ACTIVE)
            continue;
        if (e->review_at && e->review_at <= agent_now(a))
            review(a, e);
        next_at = LESSER(next_at, e->review_at ? e->review_at : NEVER);
    }
    return next_at;
}
