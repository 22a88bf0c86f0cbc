#include "cnagent/core/schedule.h"

#include <math.h>

/* Added to each task's running time, for storing its lease and starting its command. */
#define START_MS 500

static bool is_timed(const struct entry *e)
{
    return e->grant.schedule_entry.due_at;
}

static bool is_committed(const struct entry *e)
{
    return e->grant.lease.state == LEASE_ACTIVE || e->transaction;
}

static uint64_t cores_of(const struct entry *e)
{
    return e->grant.lease.demand.amounts.of[RESOURCE_CPU];
}

struct pool {
    uint64_t cores, widths; /* What the schedule has, and what its tasks would take side by side. */
    int64_t ends_at;
};

static struct pool pool_of(const struct schedule *schedule)
{
    struct pool p = {0};
    VEC_EACH (e, &schedule->ledger->live) {
        if (is_timed(*e)) {
            p.cores = GREATER(p.cores, (*e)->grant.schedule_entry.capacity);
            p.widths += cores_of(*e);
            p.ends_at = GREATER(p.ends_at, (*e)->grant.schedule_entry.due_at);
        }
    }
    p.cores = LESSER(p.cores, p.widths);
    return p;
}

struct amounts schedule_amounts(const struct schedule *schedule, const struct entry *e)
{
    struct amounts amounts = e->grant.lease.demand.amounts;
    struct demand parts[PHASES_MAX];
    if (ledger_lead_ms(schedule->ledger, e))
        return (struct amounts){0};
    if (e->grant.lease.demand.n_phases && ledger_remainder(schedule->ledger, e, parts))
        return parts[0].amounts;
    struct pool p = is_timed(e) ? pool_of(schedule) : (struct pool){0};
    if (p.cores < p.widths)
        amounts.of[RESOURCE_CPU] = (uint64_t)ceil((double)cores_of(e) * (double)p.cores / (double)p.widths);
    return amounts;
}

struct demand schedule_demand(const struct schedule *schedule, struct demand d)
{
    struct pool p = pool_of(schedule);
    d.amounts.of[RESOURCE_CPU] += p.widths;
    d.duration_ms = GREATER(d.duration_ms, p.ends_at - host_now(schedule->host));
    return d;
}

/* A hold's transfer has yet to start. */
static struct edf_task task_of(const struct schedule *schedule, size_t index)
{
    const struct entry *e = schedule->ledger->live.items[index];
    const struct schedule_entry *timing = &e->grant.schedule_entry;
    return (struct edf_task){
        .ready_at = timing->ready_at + (is_committed(e) ? 0 : host_now(schedule->host) - timing->settled_at),
        .due_at = timing->due_at,
        .left_ms = timing->left_ms,
        .cpu = cores_of(e),
        .memory = e->grant.lease.demand.amounts.of[RESOURCE_MEMORY],
        .tag = index};
}

/* Of the committed leases, as of now. */
static void edf_now(const struct schedule *schedule, struct edf *s)
{
    s->n = s->capacity = 0;
    s->now_at = 0;
    for (size_t i = 0; i < schedule->ledger->live.n && s->n < EDF_TASKS_MAX; i++) {
        const struct entry *e = schedule->ledger->live.items[i];
        if (is_timed(e) && is_committed(e)) {
            edf_add(s, task_of(schedule, i));
            s->now_at = GREATER(s->now_at, e->grant.schedule_entry.settled_at);
            s->capacity = GREATER(s->capacity, e->grant.schedule_entry.capacity);
        }
    }
    edf_advance(s, host_now(schedule->host));
}

static struct edf_task task_asked(const struct schedule *schedule, const struct request *r)
{
    uint64_t cpu = r->demand.amounts.of[RESOURCE_CPU];
    return (struct edf_task){
        .ready_at = host_now(schedule->host) + r->timing.transfer_ms,
        .due_at = host_now(schedule->host) + r->timing.deadline_ms,
        .left_ms = bid_run_ms(r->timing.work_ms, cpu, inventory_speed(&schedule->host->settings.inventory)) +
                   START_MS,
        .cpu = cpu,
        .memory = r->demand.amounts.of[RESOURCE_MEMORY]};
}

struct bid schedule_bid(const struct schedule *schedule, const struct request *r, uint64_t capacity,
                        bool with_holds)
{
    struct edf s;
    edf_now(schedule, &s);
    s.capacity = capacity;
    struct bidder bidder = {&s, schedule->host->total.of[RESOURCE_MEMORY], schedule->service};
    for (size_t i = 0; with_holds && i < schedule->ledger->live.n && s.n < EDF_TASKS_MAX; i++) {
        if (is_timed(schedule->ledger->live.items[i]) && !is_committed(schedule->ledger->live.items[i])) {
            edf_add(&s, task_of(schedule, i));
            service_add(&bidder.service, schedule->ledger->live.items[i]->grant.schedule_entry.added,
                        host_now(schedule->host));
        }
    }
    return bid_make(&bidder, task_asked(schedule, r));
}

void schedule_hold(struct schedule *schedule, struct entry *hold, const struct request *r, uint64_t room,
                   const struct bid *bid)
{
    struct edf_task task = task_asked(schedule, r);
    uint64_t capacity = LESSER(room, pool_of(schedule).widths + task.cpu);
    hold->grant.schedule_entry = (struct schedule_entry){
        task.ready_at, task.due_at, task.left_ms, host_now(schedule->host), capacity, bid->added};
}

static void settle_to(struct schedule *schedule, const struct edf *s)
{
    for (size_t i = 0; i < s->n; i++) {
        struct schedule_entry *timing = &schedule->ledger->live.items[s->tasks[i].tag]->grant.schedule_entry;
        *timing = (struct schedule_entry){
            s->tasks[i].ready_at, timing->due_at, s->tasks[i].left_ms, s->now_at, s->capacity, timing->added};
    }
    schedule->changed = true;
}

bool schedule_commit(struct schedule *schedule, const struct entry *hold)
{
    if (!is_timed(hold) || hold->transaction)
        return true;
    size_t index = 0;
    while (schedule->ledger->live.items[index] != hold)
        index++;
    struct edf s;
    edf_now(schedule, &s);
    if (s.n == EDF_TASKS_MAX)
        return false;
    edf_add(&s, task_of(schedule, index));
    s.capacity = GREATER(s.capacity, hold->grant.schedule_entry.capacity);
    if (!edf_is_feasible(&s))
        return false;
    settle_to(schedule, &s);
    service_add(&schedule->service, hold->grant.schedule_entry.added, host_now(schedule->host));
    return true;
}

void schedule_leave(struct schedule *schedule, const struct entry *e)
{
    if (!is_timed(e) || lease_has_ended(e->grant.lease.state))
        return;
    struct edf s;
    edf_now(schedule, &s);
    settle_to(schedule, &s);
    /* Cores that the rest cannot use go back, and only a new quote brings them again. */
    uint64_t widths = pool_of(schedule).widths - cores_of(e);
    VEC_EACH (each, &schedule->ledger->live)
        (*each)->grant.schedule_entry.capacity = LESSER((*each)->grant.schedule_entry.capacity, widths);
}

void schedule_restore(struct schedule *schedule, const struct grant *grant)
{
    if (grant->schedule_entry.due_at)
        service_add(&schedule->service, grant->schedule_entry.added, grant->schedule_entry.ready_at);
    schedule->changed |= grant->schedule_entry.due_at && !lease_has_ended(grant->lease.state);
}

static void add_timetable(struct schedule *schedule, const struct edf *s, size_t index,
                          struct run_order *order)
{
    struct timetable table;
    edf_timetable(s, index, &table);
    for (size_t i = 0; i < table.n; i++)
        table.switch_at[i] -= schedule->host->timeline.offset_ms;
    order->switches_ms =
        arena_copy(&schedule->host->node->effects.arena, table.switch_at, table.n * sizeof *table.switch_at);
    order->n_switches = table.n;
}

void schedule_launch(struct schedule *schedule, const struct entry *lease, struct run_order *order)
{
    if (!is_timed(lease))
        return;
    struct edf s;
    edf_now(schedule, &s);
    for (size_t i = 0; i < s.n; i++)
        if (schedule->ledger->live.items[s.tasks[i].tag] == lease)
            add_timetable(schedule, &s, i, order);
}

static void give_timetable(struct schedule *schedule, struct hosted_run *r)
{
    static const int64_t since_boot_ms = 0;
    const struct entry *lease = ledger_find(schedule->ledger, &r->record.run.ticket, LEASE_ACTIVE);
    if (!lease || r->launch || r->stop)
        return;
    r->needs_timetable = false;
    struct run_order order = runs_order(r, ORDER_TIMETABLE);
    if (r->record.run.frozen) {
        order.switches_ms = &since_boot_ms;
        order.n_switches = 1;
    } else {
        schedule_launch(schedule, lease, &order);
    }
    runs_give(schedule->runs, order);
}

void schedule_flush(struct schedule *schedule)
{
    for (size_t i = 0; schedule->changed && i < schedule->ledger->live.n; i++) {
        const struct entry *e = schedule->ledger->live.items[i];
        if (!is_timed(e) || !is_committed(e))
            continue;
        struct hosted_run *r = runs_find(schedule->runs, &e->grant.lease.ticket);
        ledger_save(schedule->ledger, &e->grant.lease.ticket);
        if (r)
            r->needs_timetable = true;
    }
    schedule->changed = false;
    VEC_EACH (r, &schedule->runs->live)
        if ((*r)->needs_timetable)
            give_timetable(schedule, *r);
}
