#include "cnagent/core/queueing.h"

#include "cnagent/core/respond.h"
#include "common/method/queue/backfill.h"

/* A host that was idle counts as full after this long, so that a burst does not stall a queue. */
#define FILLS_MS (10 * SECOND_MS)

/* How many times as long a task may take on idle CPU. */
enum { SLOWDOWN = 2 };

void queueing_sample(struct local_host *h, struct amounts without_jobs, struct amounts total,
                     int64_t weight_ms)
{
    uint64_t fall = total.of[RESOURCE_CPU] * (uint64_t)weight_ms / FILLS_MS;
    uint64_t least = less_or_zero(h->without_jobs.of[RESOURCE_CPU], fall);
    h->without_jobs = without_jobs;
    h->without_jobs.of[RESOURCE_CPU] = GREATER(without_jobs.of[RESOURCE_CPU], least);
}

static struct capacity_part part_of(const struct demand *d)
{
    struct capacity_part part = {d->amounts, d->gpus};
    part.amounts.of[RESOURCE_CPU] = demand_taken_cpu(d);
    return part;
}

static bool is_renewal(const struct entry *e)
{
    return e->grant.lease.state == LEASE_HELD && e->grant.lease.ticket.term;
}

/* A job without CPU that did not queue, such as a person's shell, counts with what it uses. */
static uint64_t cpu_taken(const struct agent *a, bool with_holds)
{
    uint64_t taken = 0;
    VEC_EACH (e, &a->ledger.live) {
        const struct lease *lease = &(*e)->grant.lease;
        uint64_t cpu = demand_taken_cpu(&lease->demand);
        const struct hosted_run *r = cpu ? NULL : runs_find(&a->runs, &lease->ticket);
        if (!is_renewal(*e) && !ledger_lead_ms(&a->ledger, *e) &&
            (with_holds || lease->state == LEASE_ACTIVE))
            taken += r ? r->used.of[RESOURCE_CPU] : cpu;
    }
    return taken;
}

/* A job without an end is taken to be half done, and a replica to stay for good. */
static struct backfill plan_within(const struct agent *a, struct demand d, int64_t earliest_ms,
                                   int64_t horizon_ms)
{
    d.duration_ms = LESSER(d.duration_ms, host_longest_lease_ms(&a->host));
    struct supply supply = capacity_supply(&a->capacity);
    struct capacity_part capacity = {capacity_without_jobs(&a->capacity, &d),
                                     less_or_zero(supply.gpus, supply.gpus_used + supply.gpus_unmeasured)};
    struct capacity_part wanted = part_of(&d);
    wanted.amounts.of[RESOURCE_CPU] = d.amounts.of[RESOURCE_CPU] ? demand_least_cpu(&d) : IDLE_CPU_LEAST;
    if (!d.amounts.of[RESOURCE_CPU])
        capacity.amounts.of[RESOURCE_CPU] = a->host.without_jobs.of[RESOURCE_CPU];
    SCOPED(vec_free) VEC(struct occupant) occupants = {0};
    VEC_EACH (each, &a->ledger.live) {
        const struct grant *g = &(*each)->grant;
        const struct hosted_run *r =
            g->purpose == PURPOSE_OPEN_JOB ? runs_find(&a->runs, &g->lease.ticket) : NULL;
        struct occupant o = {part_of(&g->lease.demand),
                             g->lease.state == LEASE_HELD ? g->lease.demand.duration_ms
                                                          : g->ends_at - agent_now(a),
                             g->purpose == PURPOSE_OPEN_JOB};
        if (r)
            o.left_ms = GREATER(o.left_ms, agent_now(a) - r->record.started_at);
        if (is_renewal(*each) || ledger_lead_ms(&a->ledger, *each) > horizon_ms)
            continue;
        if (r && r->check_result)
            capacity = capacity_part_less(capacity, o.takes);
        else
            VEC_PUSH(&occupants, o);
    }
    return backfill_plan(capacity, wanted, earliest_ms, occupants.items, occupants.n);
}

/* A lease that starts later counts, as if it had started, only where the job would run into it. */
static struct backfill plan_for(const struct agent *a, struct demand d, int64_t earliest_ms)
{
    struct backfill plan = plan_within(a, d, earliest_ms, 0);
    for (int64_t horizon_ms = 0; plan.starts_in_ms != NEVER;) {
        int64_t before_ms = horizon_ms;
        VEC_EACH (e, &a->ledger.live)
            if (ledger_lead_ms(&a->ledger, *e) < plan.starts_in_ms + d.duration_ms)
                horizon_ms = GREATER(horizon_ms, ledger_lead_ms(&a->ledger, *e));
        if (horizon_ms == before_ms)
            break;
        plan = plan_within(a, d, earliest_ms, horizon_ms);
    }
    return plan;
}

static bool is_kept(const struct agent *a)
{
    return agent_now(a) < a->reservation.until_at;
}

/* A job that is first in another scheduler's queue, and is no smaller, cannot starve the one that room is
 * kept for. The gateway's shares decide between those two. */
static bool delays_reservation(const struct agent *a, const struct request *r, const struct demand *d,
                               const struct search_query *terms)
{
    const struct kept_room *kept = &a->reservation;
    struct capacity_part theirs = part_of(&kept->demand);
    struct occupant newcomer = {part_of(d), demand_end_ms(d), r->purpose == PURPOSE_OPEN_JOB};
    bool no_smaller = r->count >= kept->count && d->gpus >= theirs.gpus &&
                      amounts_cover(newcomer.takes.amounts, theirs.amounts);
    if (!is_kept(a) || terms->reserved == kept->terms.id ||
        (terms->reserved && no_smaller && !kept->terms.insists))
        return false;
    struct backfill plan = plan_for(a, kept->demand, kept->starts_at - agent_now(a));
    bool follows = d->lead_ms && d->lead_ms - kept->demand.duration_ms >= plan.starts_in_ms;
    return !follows && !backfill_admit(&plan, &newcomer);
}

/* A long task on idle CPU slows down whenever the owner works, and is lost if the host goes away before it is
 * done. So the host must be likely either to stay for much longer, or to have a core for it throughout. */
static bool is_likely_to_finish(const struct agent *a, const struct request *r, uint64_t taken)
{
    struct demand slow = r->demand, brisk = r->demand;
    if (r->purpose != PURPOSE_OPEN_JOB || slow.amounts.of[RESOURCE_CPU] || slow.duration_ms <= HOUR_MS ||
        !slow.amounts.of[RESOURCE_MEMORY])
        return true;
    slow.duration_ms = LESSER(SLOWDOWN * slow.duration_ms, PROMISE_MAX_MS);
    brisk.amounts.of[RESOURCE_CPU] = 1000;
    return amounts_cover(capacity_if_empty(&a->capacity, &slow), slow.amounts) ||
           capacity_without_jobs(&a->capacity, &brisk).of[RESOURCE_CPU] >= taken + IDLE_CPU_LEAST;
}

struct assessment queueing_assess(const struct agent *a, const struct request *r,
                                  const struct search_query *terms, bool with_holds, struct demand *granted)
{
    struct request asked = *r;
    uint64_t *cpu = &asked.demand.amounts.of[RESOURCE_CPU];
    asked.demand.cpu_asked = 0;
    asked.demand.takes_core = terms->queued && !*cpu;
    struct assessment now = capacity_assess(&a->capacity, &asked, NULL, with_holds);
    uint64_t left = now.room.left.of[RESOURCE_CPU];
    if (now.refusal && terms->trims && r->purpose && left < *cpu && left >= demand_least_cpu(&r->demand)) {
        asked.demand.cpu_asked = *cpu;
        *cpu = left;
        now = capacity_assess(&a->capacity, &asked, NULL, with_holds);
    }
    uint64_t taken = !now.refusal && asked.demand.takes_core ? cpu_taken(a, with_holds) : 0;
    if (!now.refusal && asked.demand.takes_core &&
        (a->host.without_jobs.of[RESOURCE_CPU] < taken + IDLE_CPU_LEAST || !is_likely_to_finish(a, r, taken)))
        now.refusal = "not_idle";
    if (!now.refusal && delays_reservation(a, r, &asked.demand, terms))
        now.refusal = "reserved";
    if (granted)
        *granted = asked.demand;
    return now;
}

/* NEVER if no ending of a lease would let the host take it. */
static int64_t starts_in_ms(const struct agent *a, const struct query *q)
{
    const char *refusal = capacity_assess(&a->capacity, q->request, NULL, true).refusal;
    bool for_room = !refusal || text_equal(refusal, "gpu") || resource_named(refusal) < RESOURCE_COUNT;
    if (!for_room || capacity_denied(&a->capacity, q, q->request->purpose) ||
        !is_likely_to_finish(a, q->request, 0))
        return NEVER;
    int64_t in_ms = plan_for(a, q->request->demand, 0).starts_in_ms;
    int64_t needs_ms = q->request->purpose == PURPOSE_OPEN_JOB ? 0 : q->request->demand.duration_ms;
    return in_ms < host_closes_at(&a->host) - agent_now(a) - needs_ms ? in_ms : NEVER;
}

static bool is_taken(const struct agent *a, const struct reservation_terms *terms)
{
    const struct reservation_terms *kept = &a->reservation.terms;
    return is_kept(a) && kept->id != terms->id &&
           (kept->since_wall_ms != terms->since_wall_ms ? kept->since_wall_ms < terms->since_wall_ms
                                                        : kept->id < terms->id);
}

void serve_when(struct agent *a, struct reply_to to, const struct query *q)
{
    const struct reservation_terms *terms = q->reserve.reservation;
    struct opening opening = {.starts_in_ms = starts_in_ms(a, q),
                              .ours = is_kept(a) && a->reservation.terms.id == terms->id,
                              .taken = is_taken(a, terms)};
    host_fill_place(&a->host, &opening.place);
    respond(a, to,
            (struct answer){.outcome = OUTCOME_DONE,
                            .queue.openings = &opening,
                            .queue.n_openings = opening.starts_in_ms != NEVER});
}

void serve_reserve(struct agent *a, struct reply_to to, const struct query *q)
{
    const struct reservation_terms *terms = q->reserve.reservation;
    bool keeps = terms->lasts_ms && terms->id && !is_taken(a, terms) && starts_in_ms(a, q) != NEVER;
    if (keeps)
        a->reservation =
            (struct kept_room){*terms, q->request->demand, q->request->count,
                               agent_now(a) + terms->starts_in_ms, agent_now(a) + terms->lasts_ms};
    else if (a->reservation.terms.id == terms->id)
        a->reservation.until_at = 0;
    a->reservation.demand.takes_core = !a->reservation.demand.amounts.of[RESOURCE_CPU];
    respond(a, to, (struct answer){.outcome = keeps ? OUTCOME_DONE : OUTCOME_REFUSED});
}
