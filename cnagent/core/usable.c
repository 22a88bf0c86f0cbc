#include "cnagent/core/usable.h"

#include <math.h>

#include "cnagent/core/respond.h"
#include "common/method/quote/usable.h"

enum { WORKS_MAX = 8 };

/* It has its own copy of the history, which changes while the work is done. */
struct usable_work {
    struct work work;
    struct agent *agent;
    struct reply_to to;
    struct arena arena;
    struct quote_host host;
    const struct quote_method *method;
    double confidence;
    struct task_kind kind;
    struct usable usable;
    float past[PAST_HOURS], taken[COMING_HOURS];
};

static void look_back(struct work *work)
{
    static const struct error_table none;
    struct usable_work *w = (struct usable_work *)work;
    struct admission admission = {
        .quoter = quoter_create(w->method), .host = &w->host, .site = &none, .confidence = w->confidence};
    w->usable.n_past = usable_past(&admission, &w->kind, w->past);
    quoter_destroy(admission.quoter);
    if (!w->usable.n_past)
        w->past[w->usable.n_past++] = (float)w->usable.now;
}

static void destroy(struct usable_work *w)
{
    arena_free(&w->arena);
    free(w);
}

static void send(struct work *work)
{
    struct usable_work *w = (struct usable_work *)work;
    respond(w->agent, w->to, (struct answer){.outcome = OUTCOME_DONE, .queue.usable = &w->usable});
    VEC_DROP(&w->agent->usable_works, w);
    destroy(w);
}

static void take(struct usable_work *w, double millicores, int64_t from_ms, int64_t to_ms)
{
    for (int64_t hour = GREATER(from_ms, 0) / HOUR_MS; hour < COMING_HOURS && hour * HOUR_MS < to_ms;
         hour++) {
        int64_t within_ms = LESSER(to_ms, (hour + 1) * HOUR_MS) - GREATER(from_ms, hour * HOUR_MS);
        double sum = w->taken[hour] + millicores * (double)within_ms / HOUR_MS;
        w->taken[hour] = (float)fmin(sum, w->usable.size);
        w->usable.n_taken = GREATER(w->usable.n_taken, (size_t)hour + 1);
    }
}

/* A lease keeps out tasks by whichever resource runs short first. */
static double kept_out_by(const struct usable_work *w, const struct demand *d)
{
    const struct demand *ours = &w->kind.demand;
    double tasks = ours->gpus ? (double)d->gpus / ours->gpus : 0, cores = (double)demand_counted_cpu(ours);
    EACH_RESOURCE (r)
        if (r != RESOURCE_CPU && ours->amounts.of[r] && w->host.size.of[r])
            tasks =
                fmax(tasks, w->usable.size / cores * (double)d->amounts.of[r] / (double)w->host.size.of[r]);
    return fmax(tasks * cores, (double)demand_taken_cpu(d));
}

/* A replica stays. Another scheduler's jobs are followed by more of the same, but the site's shares would
 * give half of that room to this one's. A plain lease may be renewed, but has no claim to that. */
static void count_taken(struct usable_work *w, uint64_t scheduler)
{
    const struct agent *a = w->agent;
    VEC_EACH (e, &a->ledger.live) {
        const struct grant *g = &(*e)->grant;
        const struct hosted_run *r = runs_find(&a->runs, &g->lease.ticket);
        if (g->lease.state != LEASE_ACTIVE ||
            (g->purpose && (!r || r->record.run.source.scheduler == scheduler)))
            continue;
        double millicores = kept_out_by(w, &g->lease.demand);
        int64_t left_ms = r && r->check_result ? PROMISE_MAX_MS : g->ends_at - agent_now(a);
        take(w, millicores, ledger_lead_ms(&a->ledger, *e), left_ms);
        if (r)
            take(w, millicores / 2, left_ms, PROMISE_MAX_MS);
    }
    if (a->host.drain.starts_at)
        take(w, w->usable.size, a->host.drain.starts_at - agent_now(a) - w->kind.run_ms, PROMISE_MAX_MS);
}

static struct task_kind kind_of(const struct agent *a, const struct query *q, double speed)
{
    struct supply supply = capacity_supply(&a->capacity);
    uint64_t gpus = less_or_zero(supply.gpus, supply.gpus_used + supply.gpus_unmeasured);
    const struct demand *d = &q->request->demand;
    struct task_kind kind = {*d, (int64_t)((double)q->usable.run_ms / speed),
                             d->gpus ? floor((double)gpus / d->gpus) : INFINITY};
    kind.demand.duration_ms = LESSER(d->duration_ms, PROMISE_MAX_MS);
    return kind;
}

void serve_usable(struct agent *a, struct reply_to to, const struct query *q)
{
    const char *closed = capacity_closed(&a->capacity);
    if (a->usable_works.n >= WORKS_MAX || capacity_denied(&a->capacity, q, q->request->purpose) ||
        a->host.drained || host_in_quarantine(&a->host) || !a->host.measured) {
        respond_refusal(a, to, closed ? closed : "denied", false);
        return;
    }
    double speed = inventory_speed(&a->host.settings.inventory);
    struct usable_work *w = alloc_array(1, sizeof *w);
    *w = (struct usable_work){.work = {look_back, send},
                              .agent = a,
                              .to = to,
                              .host = capacity_quote_host(&a->capacity),
                              .method = a->host.settings.method,
                              .confidence = a->host.settings.confidence,
                              .kind = kind_of(a, q, speed)};
    EACH_RESOURCE (r) {
        struct series *past = &w->host.past[r];
        if (r == RESOURCE_CPU || w->kind.demand.amounts.of[r])
            past->free = arena_copy(&w->arena, past->free, past->n * sizeof *past->free);
        else
            *past = (struct series){NULL, 0, past->end, past->slot_s};
    }
    struct amounts room = capacity_without_jobs(&a->capacity, &w->kind.demand);
    if (!w->kind.demand.amounts.of[RESOURCE_CPU])
        room.of[RESOURCE_CPU] = a->host.without_jobs.of[RESOURCE_CPU];
    w->usable = (struct usable){.past = w->past,
                                .taken = w->taken,
                                .now = closed ? 0 : usable_in(&w->kind, room),
                                .size = usable_in(&w->kind, a->host.total),
                                .speed = speed,
                                .least_speed = speed,
                                .clock_change_by_s = (double)w->host.change.by_s};
    int64_t change_in_s = w->host.change.at_s - agent_now(a) / SECOND_MS;
    w->usable.clock_change_in_s = w->host.change.by_s ? (double)change_in_s : 0;
    count_taken(w, q->usable.scheduler);
    VEC_PUSH(&a->usable_works, w);
    node_work(a->host.node, &w->work);
}

void usable_free(struct agent *a)
{
    VEC_EACH (w, &a->usable_works)
        destroy(*w);
    VEC_FREE(&a->usable_works);
}
