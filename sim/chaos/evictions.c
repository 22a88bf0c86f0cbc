/* Jobs that hold memory on hosts whose own work surges. A host evicts when its memory is short and only then,
 * and no job that it could have spared. */
#include "sim/chaos/jobs.h"

static void request(struct trial *t, void *state)
{
    (void)state;
    const struct trial_host *h = PICK(t, &t->hosts);
    for (int64_t n = rng_between(&t->rng, 1, 3); n > 0; n--) {
        uint64_t memory = h->machine->plan.size.of[RESOURCE_MEMORY] / 32 * (1 + rng_below(&t->rng, 3));
        struct job job = {
            .invocation = jobs_command(t, "sleep %d hold %llu", (int)rng_between(&t->rng, 5000, 20000),
                                       (unsigned long long)memory),
            .request = {
                .demand = {.amounts = {{0, memory}}, .availability = 0.8, .duration_ms = 25 * SECOND_MS},
                .count = 1,
                .labels = &h->only_here,
                .n_labels = 1}};
        job.request.purpose = one_in(t, 2) ? PURPOSE_JOB : PURPOSE_OPEN_JOB;
        job.retries = one_in(t, 3);
        jobs_send(t, jobs_add(t, job), NULL);
    }
}

struct evictions {
    int64_t sampled_at[TRIAL_HOSTS_MAX];
};

/* Of the processes that ran when the sample was taken. */
struct memory_use {
    uint64_t all, evicted, least_evicted;
    const struct process *spared;
};

static struct memory_use use_at_sample(struct trial *t, const struct machine *m)
{
    int64_t now_ms = t->world->now_ms;
    struct memory_use use = {.least_evicted = UINT64_MAX};
    VEC_EACH (each, &m->processes) {
        const struct process *p = *each;
        uint64_t memory = p->uses.of[RESOURCE_MEMORY];
        bool evicted = process_ending(p).cause == CAUSE_EVICTED && process_end_ms(p) == now_ms;
        if (evicted) {
            use.evicted += memory;
            use.least_evicted = LESSER(use.least_evicted, memory);
            trial_count(t, "evictions");
        }
        if (!evicted && process_end_ms(p) <= now_ms)
            continue;
        use.all += memory;
        /* The agent has heard of a process once it has had news of it. */
        if (!evicted && memory && p->started_ms < now_ms && m->node->now_ms > m->node->started_ms)
            use.spared = p;
    }
    return use;
}

static void after_step(struct trial *t, void *state, struct machine *m)
{
    struct evictions *e = state;
    const struct trial_host *h = m->processes.n ? trial_host_of(t, m) : NULL;
    if (!h || agent_of(h)->host.sampled_at != agent_now(agent_of(h)) ||
        e->sampled_at[h->index] == agent_of(h)->host.sampled_at)
        return;
    e->sampled_at[h->index] = agent_of(h)->host.sampled_at;
    struct memory_use use = use_at_sample(t, m);
    /* A mebibyte is far more than any rounding. */
    double floor = m->agent.jobs.evict_below * (double)m->plan.size.of[RESOURCE_MEMORY], margin = MIB;
    double room = (double)load_free(m, RESOURCE_MEMORY, t->world->now_ms) - (double)use.all;
    /* A live host sees no less than nothing free, and evicts more at its next sample if it must. */
    double after = (m->plan.live ? GREATER(room, 0) : room) + (double)use.evicted;
    if (use.evicted && after - (double)use.least_evicted > floor + margin)
        trial_violation(t, "%s evicted a job that it could have spared", m->address);
    if (use.spared && after < floor - margin)
        trial_violation(t, "%s is short of memory, and did not evict %s", m->address, use.spared->job);
}

const struct workload evictions_workload = {sizeof(struct evictions), 2, .request = request,
                                            .after_step = after_step};
