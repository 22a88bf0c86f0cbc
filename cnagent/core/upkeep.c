/* What each sample brings about for jobs: evictions, the end of leases that nobody used, and cleaning up. */
#include "cnagent/core/runs.h"

/* Above the ledger's limit: "it has the lease but no run" must go on meaning that nothing ran. */
enum { ENDED_RUNS_MAX = 10000 };

#define SMALL_JOB_BYTES (16 * MIB)

struct amounts upkeep_uses(struct agent *a, const struct sample *s, int64_t weight_ms)
{
    struct amounts sum = {0};
    VEC_EACH (r, &a->runs.live)
        (*r)->used = (struct amounts){0};
    for (const struct run_use *use = s->runs; s->n_runs && use != s->runs + s->n_runs; use++) {
        struct hosted_run *r = map_get(&a->runs.by_name, use->name);
        if (r) {
            r->used = use->used;
            r->cpu_spent += use->used.of[RESOURCE_CPU] * (uint64_t)weight_ms;
            r->cpu_span_ms += weight_ms;
        }
        sum = amounts_add(sum, use->used);
    }
    return sum;
}

uint64_t upkeep_memory_floor(const struct agent *a)
{
    return (uint64_t)(a->settings.jobs.evict_below * (double)a->total.of[RESOURCE_MEMORY]);
}

static uint64_t memory_of(const struct hosted_run *r)
{
    return r->used.of[RESOURCE_MEMORY];
}

/* Newest first. Small jobs free next to nothing, unless there are very many of them. */
static run_list evictable(const struct agent *a)
{
    uint64_t small = 0;
    VEC_EACH (r, &a->runs.live)
        small += memory_of(*r) < SMALL_JOB_BYTES ? memory_of(*r) : 0;
    uint64_t least = small >= GREATER(upkeep_memory_floor(a) / 4, 4 * SMALL_JOB_BYTES) ? 1 : SMALL_JOB_BYTES;
    run_list runs = {0};
    for (size_t i = a->runs.live.n; i-- > 0;) {
        struct hosted_run *r = a->runs.live.items[i];
        if (r->stop != CAUSE_EVICTED && r->record.run.state == STAGE_RUNNING && memory_of(r) >= least)
            VEC_PUSH(&runs, r);
    }
    return runs;
}

/* The newest go first, and only as many as it takes. Those that are being killed count as gone. */
static void evict(struct agent *a, const struct sample *s)
{
    uint64_t room = s->free.of[RESOURCE_MEMORY];
    uint64_t needed = upkeep_memory_floor(a) + a->settings.reserve.of[RESOURCE_MEMORY];
    VEC_EACH (r, &a->runs.live) {
        needed += s->recorded ? memory_of(*r) : 0; /* A trace does not have it. */
        room += (*r)->stop == CAUSE_EVICTED ? memory_of(*r) : 0;
    }
    if (room >= needed)
        return;
    run_list runs = evictable(a);
    size_t n = 0;
    while (n < runs.n && room < needed)
        room += memory_of(runs.items[n++]);
    /* An older job that has to go may free enough for newer ones to stay. */
    while (n-- > 0) {
        struct hosted_run *r = runs.items[n];
        if (room - memory_of(r) >= needed) {
            room -= memory_of(r);
            continue;
        }
        node_log(a->node, LOG_LEVEL_WARNING, "only %s of memory is free; evicting job %s of %s, which has %s",
                 format_bytes(s->free.of[RESOURCE_MEMORY]).text, r->record.run.job,
                 r->record.run.ticket.owner, format_bytes(memory_of(r)).text);
        runs_stop(a, r, CAUSE_EVICTED);
    }
    VEC_FREE(&runs);
}

static void release_unused(struct agent *a)
{
    for (size_t i = a->live.n; i-- > 0;) {
        const struct grant *grant = &a->live.items[i]->grant;
        struct ticket ticket = grant->lease.ticket;
        int64_t granted_at = grant->ends_at - grant->lease.demand.duration_ms;
        if (!grant->purpose || grant->lease.state != LEASE_ACTIVE ||
            agent_now(a) - granted_at < START_WITHIN_MS)
            continue;
        const struct hosted_run *r = runs_find(a, &ticket);
        if (!r || r->record.run.state == STAGE_ENDED) {
            ledger_release(a, &ticket);
            i = LESSER(i, a->live.n);
        }
    }
}

static void clear_output(struct agent *a, struct hosted_run *r)
{
    if (r->record.cleared)
        return;
    runs_give(a, runs_order(r, ORDER_REMOVE));
    a->runs.kept_bytes -= r->record.kept_bytes;
    r->record.kept_bytes = 0;
    r->record.cleared = true;
    runs_save(a, r);
}

static void clean_up(struct agent *a)
{
    const struct job_settings *jobs = &a->settings.jobs;
    int64_t now_at = agent_now(a), remember_ms = GREATER(jobs->keep_ms, REMEMBER_MS + MINUTE_MS);
    while (a->runs.ended.n) {
        struct hosted_run *oldest = a->runs.ended.items[0];
        if (a->runs.ended.n <= ENDED_RUNS_MAX && now_at - oldest->record.ended_at < remember_ms)
            break;
        clear_output(a, oldest);
        runs_forget(a, oldest);
    }
    VEC_EACH (r, &a->runs.ended) {
        if (a->runs.kept_bytes <= jobs->keep_bytes && now_at - (*r)->record.ended_at < jobs->keep_ms)
            break;
        clear_output(a, *r);
    }
}

void upkeep_run(struct agent *a, const struct sample *s)
{
    if (s->known[RESOURCE_MEMORY])
        evict(a, s);
    release_unused(a);
    clean_up(a);
}
