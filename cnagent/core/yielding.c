#include "cnagent/core/yielding.h"

#include "cnagent/core/grants.h"
#include "cnagent/core/owner.h"

/* For trouble that freezing does not end. The kernel averages pressure over as long. */
#define SHORT_PATIENCE_MS (10 * SECOND_MS)
#define LONGEST_PATIENCE_MS (12 * HOUR_MS)

/* A job is starved while it gets under a tenth of its CPU. It makes up for that at a quarter of the rate, so
 * that one which is frozen again and again is moved too. */
enum { STARVED_DIVISOR = 10, RECOVERY_DIVISOR = 4 };
/* More than a frozen job's supervisor uses. */
enum { FROZEN_MILLICORES = 200 };

static struct entry *lease_of(const struct agent *a, const struct hosted_run *r)
{
    return ledger_find(&a->ledger, &r->record.run.ticket, LEASE_ACTIVE);
}

static bool is_at_work(const struct hosted_run *r)
{
    return !r->stop && !r->launch;
}

static bool lacks_cpu(const struct hosted_run *r, const struct entry *lease)
{
    uint64_t cpu = demand_judged(&lease->grant.lease.demand).amounts.of[RESOURCE_CPU];
    return r->runnable && r->used.of[RESOURCE_CPU] < (cpu ? LESSER(cpu, 1000) : 1000) / STARVED_DIVISOR;
}

static bool has_lost_gpu(const struct agent *a, const struct entry *lease)
{
    return a->host.settings.owner.gpu && lease->grant.lease.place.gpu_mask & a->gpus.used_by_others;
}

/* A frozen job keeps its memory. One goes at a time, as that may be enough. */
static void relieve_memory(struct agent *a)
{
    const struct pressure_watch *w = &a->host.owner.pressure[STALL_MEMORY];
    if (!w->sustained || !w->over)
        a->memory_relieved_at = agent_now(a);
    if (agent_now(a) - a->memory_relieved_at < SHORT_PATIENCE_MS)
        return;
    a->memory_relieved_at = agent_now(a);
    struct hosted_run *largest = NULL;
    VEC_EACH (r, &a->runs.live)
        if (is_at_work(*r) &&
            (*r)->used.of[RESOURCE_MEMORY] >= (largest ? largest->used.of[RESOURCE_MEMORY] : SMALL_JOB_BYTES))
            largest = *r;
    if (largest)
        runs_move(&a->runs, largest, yield_meaning(YIELD_MEMORY));
}

/* One that would start from nothing waits for as long as it has worked, since moving it loses that much. But
 * it does not while its stay costs the owner more than memory. */
static int64_t patience_ms(const struct agent *a, const struct hosted_run *r, const struct entry *lease)
{
    enum yield why = r->record.run.frozen;
    bool costs = lease->grant.lease.place.gpu_mask || why == YIELD_MEMORY || why == YIELD_IO;
    int64_t worked_ms = agent_now(a) - r->record.started_at - r->starved_ms;
    int64_t least_ms = a->host.settings.owner.move_after_ms;
    return r->record.has_checkpoint || r->check_result || costs
               ? least_ms
               : GREATER(least_ms, LESSER(worked_ms, LONGEST_PATIENCE_MS));
}

static void count_hindrance(struct agent *a, struct hosted_run *r, struct entry *lease, int64_t weight_ms)
{
    enum yield frozen = r->record.run.frozen;
    bool starved = frozen || lacks_cpu(r, lease);
    bool still_busy = frozen && r->used.of[RESOURCE_CPU] > FROZEN_MILLICORES;
    r->starved_ms =
        starved ? r->starved_ms + weight_ms : GREATER(r->starved_ms - weight_ms / RECOVERY_DIVISOR, 0);
    r->in_the_way_ms = still_busy || has_lost_gpu(a, lease) ? r->in_the_way_ms + weight_ms : 0;
    if (r->in_the_way_ms >= SHORT_PATIENCE_MS)
        runs_move(&a->runs, r,
                  still_busy ? "it went on running when it was frozen" : yield_meaning(YIELD_GPU));
    else if (starved && a->host.settings.owner.move_after_ms && r->starved_ms >= patience_ms(a, r, lease))
        runs_move(&a->runs, r, frozen ? yield_meaning(frozen) : "its host's own work left it next to no CPU");
}

void yielding_sample(struct agent *a, int64_t weight_ms)
{
    VEC_EACH (r, &a->runs.live) {
        struct entry *lease = is_at_work(*r) ? lease_of(a, *r) : NULL;
        if (lease)
            count_hindrance(a, *r, lease, weight_ms);
    }
    relieve_memory(a);
}

/* Until its first sample, a restarted agent knows only of the pause. */
static enum yield reason_to_freeze(const struct agent *a, const struct hosted_run *r,
                                   const struct entry *lease)
{
    const struct owner_state *o = &a->host.owner;
    if (o->yields)
        return o->yields;
    if (!o->sampled && r->record.run.frozen != YIELD_PAUSED)
        return r->record.run.frozen;
    return has_lost_gpu(a, lease) ? YIELD_GPU : YIELD_NONE;
}

/* Without it, a job would run out of time through no fault of its own. */
static bool has_lost_time(const struct agent *a, const struct hosted_run *r, const struct grant *lease)
{
    return lease->purpose == PURPOSE_JOB &&
           runs_frozen_ms(&a->runs, r) > lease->lease.demand.duration_ms / 100;
}

const char *yielding_excuse(const struct agent *a, const struct hosted_run *r, const struct grant *lease)
{
    if (has_lost_time(a, r, lease))
        return "its time ran out after it had been frozen";
    if (!r->record.last_term)
        return NULL;
    if (r->displaced)
        return "its room was booked from then on";
    bool by_drain = a->host.drain.starts_at && host_renews_until(&a->host) < host_hours_end_at(&a->host);
    return by_drain ? "its host is drained" : "its host's opening hours ended";
}

/* It is stored, as the lease may end while the agent is down, and the host be open again when it is back. */
static void note_last_term(struct agent *a, struct hosted_run *r, const struct grant *lease)
{
    bool is_last = lease->purpose == PURPOSE_OPEN_JOB &&
                   (r->displaced || lease->ends_at + 2 * SECOND_MS >= host_renews_until(&a->host));
    if (is_last != r->record.last_term && a->host.owner.sampled) {
        r->record.last_term = is_last;
        runs_save(&a->runs, r);
    }
}

/* A job is moved before its time here is up, so that it can save its work. Returns when that is. */
static int64_t move_in_time(struct agent *a, struct hosted_run *r, const struct grant *lease)
{
    const char *why = yielding_excuse(a, r, lease);
    int64_t lead_ms = runs_move_ms(&a->runs, r), due_at = NEVER, deadline_at = a->host.drain.deadline_at;
    if (why && lease->purpose == PURPOSE_JOB)
        due_at = lease->ends_at - LESSER(lead_ms, lease->lease.demand.duration_ms / 10);
    else if (why)
        due_at = lease->ends_at - lead_ms;
    if (deadline_at && deadline_at - lead_ms < due_at) {
        due_at = deadline_at - lead_ms;
        why = "its host is drained";
    }
    if (due_at > agent_now(a))
        return due_at;
    runs_move(&a->runs, r, why);
    return NEVER;
}

/* A job's lease ends with its run, which has been stopped. Returns when to call it again. */
static int64_t end_leases_at_deadline(struct agent *a)
{
    int64_t deadline_at = a->host.drain.deadline_at;
    if (!deadline_at || agent_now(a) < deadline_at)
        return deadline_at ? deadline_at : NEVER;
    for (size_t i = a->ledger.live.n; i-- > 0;) {
        struct entry *e = a->ledger.live.items[i];
        struct ticket ticket = e->grant.lease.ticket;
        if (e->grant.lease.state != LEASE_ACTIVE || runs_find(&a->runs, &ticket))
            continue;
        node_log(a->host.node, LOG_LEVEL_WARNING, "the drain's deadline has come; ending lease %s of %s",
                 ticket.id, ticket.owner);
        e->evicted = true;
        e->grant.lease.cut = CUT_DRAINED;
        grants_release(a, &ticket);
        i = LESSER(i, a->ledger.live.n);
    }
    return NEVER;
}

int64_t yielding_run(struct agent *a)
{
    int64_t next_at = end_leases_at_deadline(a);
    VEC_EACH (each, &a->runs.live) {
        struct hosted_run *r = *each;
        struct entry *lease = is_at_work(r) ? lease_of(a, r) : NULL;
        if (!lease)
            continue;
        runs_freeze(&a->runs, r, reason_to_freeze(a, r, lease));
        if (r->record.run.frozen)
            audit_note_frozen(&a->audit, lease);
        note_last_term(a, r, &lease->grant);
        int64_t due_at = move_in_time(a, r, &lease->grant);
        next_at = LESSER(next_at, due_at);
    }
    return next_at;
}

void yielding_command(struct agent *a, const struct owner_command *command)
{
    if (command->pauses)
        owner_pause(&a->host, command->by, command->for_ms);
    else
        owner_resume(&a->host, command->by);
    if (command->pauses && command->moves)
        VEC_EACH (r, &a->runs.live)
            runs_move(&a->runs, *r, yield_meaning(YIELD_PAUSED));
}
