/* Leases with deadlines. They share a pool of cores by one EDF schedule, which is stored with them and goes
 * by the clock alone: so a restarted agent works out where it stands, and supervisors follow it meanwhile. */
#include <math.h>

#include "cnagent/core/runs.h"

/* Added to each task's running time, for storing its lease and starting its command. */
#define START_MS 500

static bool is_timed(const struct entry *e)
{
    return e->grant.schedule_entry.due_at;
}

static bool is_committed(const struct entry *e)
{
    return e->grant.lease.state == LEASE_ACTIVE || e->batch;
}

static uint64_t cores_of(const struct entry *e)
{
    return e->grant.lease.demand.amounts.of[RESOURCE_CPU];
}

struct pool {
    uint64_t cores, widths; /* What the schedule has, and what its tasks would take side by side. */
    int64_t ends_at;
};

static struct pool pool_of(const struct agent *a)
{
    struct pool p = {0};
    VEC_EACH (e, &a->live) {
        if (is_timed(*e)) {
            p.cores = GREATER(p.cores, (*e)->grant.schedule_entry.capacity);
            p.widths += cores_of(*e);
            p.ends_at = GREATER(p.ends_at, (*e)->grant.schedule_entry.due_at);
        }
    }
    p.cores = LESSER(p.cores, p.widths);
    return p;
}

struct amounts roster_amounts(const struct agent *a, const struct entry *e)
{
    struct amounts amounts = e->grant.lease.demand.amounts;
    struct pool p = is_timed(e) ? pool_of(a) : (struct pool){0};
    if (p.cores < p.widths)
        amounts.of[RESOURCE_CPU] = (uint64_t)ceil((double)cores_of(e) * (double)p.cores / (double)p.widths);
    return amounts;
}

struct demand roster_demand(const struct agent *a, struct demand d)
{
    struct pool p = pool_of(a);
    d.amounts.of[RESOURCE_CPU] += p.widths;
    d.duration_ms = GREATER(d.duration_ms, p.ends_at - agent_now(a));
    return d;
}

/* A hold's transfer has yet to start. */
static struct edf_task task_of(const struct agent *a, size_t index)
{
    const struct entry *e = a->live.items[index];
    const struct schedule_entry *schedule_entry = &e->grant.schedule_entry;
    return (struct edf_task){.ready_at = schedule_entry->ready_at +
                                         (is_committed(e) ? 0 : agent_now(a) - schedule_entry->settled_at),
                             .due_at = schedule_entry->due_at,
                             .left_ms = schedule_entry->left_ms,
                             .cpu = cores_of(e),
                             .memory = e->grant.lease.demand.amounts.of[RESOURCE_MEMORY],
                             .tag = index};
}

/* Of the committed leases, as of now. */
static void schedule_of(const struct agent *a, struct edf *s)
{
    s->n = s->capacity = 0;
    s->now_at = 0;
    for (size_t i = 0; i < a->live.n && s->n < EDF_TASKS_MAX; i++) {
        const struct entry *e = a->live.items[i];
        if (is_timed(e) && is_committed(e)) {
            edf_add(s, task_of(a, i));
            s->now_at = GREATER(s->now_at, e->grant.schedule_entry.settled_at);
            s->capacity = GREATER(s->capacity, e->grant.schedule_entry.capacity);
        }
    }
    edf_advance(s, agent_now(a));
}

static struct edf_task task_asked(const struct agent *a, const struct request *r)
{
    uint64_t cpu = r->demand.amounts.of[RESOURCE_CPU];
    return (struct edf_task){
        .ready_at = agent_now(a) + r->timing.transfer_ms,
        .due_at = agent_now(a) + r->timing.deadline_ms,
        .left_ms = bid_run_ms(r->timing.work_ms, cpu, inventory_speed(&a->settings.inventory)) + START_MS,
        .cpu = cpu,
        .memory = r->demand.amounts.of[RESOURCE_MEMORY]};
}

struct bid roster_bid(const struct agent *a, const struct request *r, uint64_t capacity, bool with_holds)
{
    struct edf s;
    schedule_of(a, &s);
    s.capacity = capacity;
    struct bidder bidder = {&s, a->total.of[RESOURCE_MEMORY], a->roster.service};
    for (size_t i = 0; with_holds && i < a->live.n && s.n < EDF_TASKS_MAX; i++) {
        if (is_timed(a->live.items[i]) && !is_committed(a->live.items[i])) {
            edf_add(&s, task_of(a, i));
            service_add(&bidder.service, a->live.items[i]->grant.schedule_entry.added, agent_now(a));
        }
    }
    return bid_make(&bidder, task_asked(a, r));
}

void roster_hold(struct agent *a, struct entry *hold, const struct request *r, const struct assessment *now)
{
    struct edf_task task = task_asked(a, r);
    uint64_t capacity = LESSER(now->room.left.of[RESOURCE_CPU], pool_of(a).widths + task.cpu);
    hold->grant.schedule_entry = (struct schedule_entry){task.ready_at, task.due_at, task.left_ms,
                                                         agent_now(a),  capacity,    now->bid.added};
}

static void settle_to(struct agent *a, const struct edf *s)
{
    for (size_t i = 0; i < s->n; i++) {
        struct schedule_entry *schedule_entry = &a->live.items[s->tasks[i].tag]->grant.schedule_entry;
        *schedule_entry = (struct schedule_entry){s->tasks[i].ready_at, schedule_entry->due_at,
                                                  s->tasks[i].left_ms,  s->now_at,
                                                  s->capacity,          schedule_entry->added};
    }
    a->roster.changed = true;
}

bool roster_commit(struct agent *a, const struct entry *hold)
{
    if (!is_timed(hold) || hold->batch)
        return true;
    size_t index = 0;
    while (a->live.items[index] != hold)
        index++;
    struct edf s;
    schedule_of(a, &s);
    if (s.n == EDF_TASKS_MAX)
        return false;
    edf_add(&s, task_of(a, index));
    s.capacity = GREATER(s.capacity, hold->grant.schedule_entry.capacity);
    if (!edf_is_feasible(&s))
        return false;
    settle_to(a, &s);
    service_add(&a->roster.service, hold->grant.schedule_entry.added, agent_now(a));
    return true;
}

void roster_leave(struct agent *a, const struct entry *e)
{
    if (!is_timed(e) || lease_has_ended(e->grant.lease.state))
        return;
    struct edf s;
    schedule_of(a, &s);
    settle_to(a, &s);
    /* Cores that the rest cannot use go back, and only a new quote brings them again. */
    uint64_t widths = pool_of(a).widths - cores_of(e);
    VEC_EACH (each, &a->live)
        (*each)->grant.schedule_entry.capacity = LESSER((*each)->grant.schedule_entry.capacity, widths);
}

void roster_restore(struct agent *a, const struct grant *grant)
{
    if (grant->schedule_entry.due_at)
        service_add(&a->roster.service, grant->schedule_entry.added, grant->schedule_entry.ready_at);
    a->roster.changed |= grant->schedule_entry.due_at && !lease_has_ended(grant->lease.state);
}

static void add_timetable(struct agent *a, const struct edf *s, size_t index, struct run_order *order)
{
    struct timetable table;
    edf_timetable(s, index, &table);
    for (size_t i = 0; i < table.n; i++)
        table.switch_at[i] -= a->past.offset_ms;
    order->switches_ms =
        arena_copy(&a->node->effects.arena, table.switch_at, table.n * sizeof *table.switch_at);
    order->n_switches = table.n;
}

void roster_launch(struct agent *a, const struct entry *lease, struct run_order *order)
{
    if (!is_timed(lease))
        return;
    struct edf s;
    schedule_of(a, &s);
    for (size_t i = 0; i < s.n; i++)
        if (a->live.items[s.tasks[i].tag] == lease)
            add_timetable(a, &s, i, order);
}

void roster_run(struct agent *a)
{
    if (!a->roster.changed)
        return;
    a->roster.changed = false;
    struct edf s;
    schedule_of(a, &s);
    for (size_t i = 0; i < s.n; i++) {
        const struct ticket *t = &a->live.items[s.tasks[i].tag]->grant.lease.ticket;
        const struct hosted_run *r = runs_find(a, t);
        ledger_save(a, t);
        if (!r || r->launch || r->record.run.state == STAGE_ENDED)
            continue;
        struct run_order order = runs_order(r, ORDER_TIMETABLE);
        add_timetable(a, &s, i, &order);
        runs_give(a, order);
    }
}

void roster_serve_bid(struct agent *a, struct asker to, const struct query *q)
{
    struct assessment now = capacity_assess(a, q->request, NULL, true);
    const char *barred = tend_barred(a, q, q->request->purpose), *refusal = barred ? barred : now.refusal;
    struct proposal p = {.place.proven = now.room.proven, .nominee.bid = now.bid};
    p.nominee.bid.fits = !refusal;
    TEXT_COPY(p.refusal, refusal ? refusal : "");
    TEXT_COPY(p.place.site, a->node->settings.self.site);
    TEXT_COPY(p.place.host, a->node->settings.self.name);
    bool contended = refusal && !barred && !capacity_assess(a, q->request, NULL, false).refusal;
    serve_answer(a, to,
                 (struct answer){.outcome = OUTCOME_DONE,
                                 .placement.contended = contended,
                                 .placement.proposals = &p,
                                 .placement.n_proposals = 1});
}

void roster_serve_transfer(struct agent *a, struct asker to, const struct query *q)
{
    const struct entry *lease = ledger_find(a, q->ticket, LEASE_ACTIVE);
    bool goes_on = lease ? lease->grant.schedule_entry.ready_at > agent_now(a)
                         : ledger_find(a, q->ticket, LEASE_HELD) != NULL;
    bool unsure = !lease && agent_now(a) < a->quarantine.ends_at;
    serve_answer(a, to,
                 (struct answer){.outcome = goes_on  ? OUTCOME_DONE
                                            : unsure ? OUTCOME_FAILED
                                                     : OUTCOME_REFUSED});
}
