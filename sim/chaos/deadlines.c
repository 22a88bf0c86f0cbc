/* Jobs with deadlines, in bursts for one host, so that they must take turns. One that states its work truly
 * and starts promptly is done in time, and together they never use more cores than their pool has. */
#include "sim/chaos/jobs.h"

/* What a host allows for storing a lease and starting its command. */
#define START_MS 500

struct timed_job {
    const struct submission *submission;
    bool honest;
};

struct timed_run {
    const struct trial_host *host;
    const struct process *process;
    int64_t due_ms; /* NEVER unless it is owed its deadline. */
};

struct deadlines {
    VEC(struct timed_job) jobs;
    VEC(struct timed_run) runs;
    size_t processes_seen[TRIAL_HOSTS_MAX];
};

static void request(struct trial *t, void *state)
{
    struct deadlines *d = state;
    const struct trial_host *h = PICK(t, &t->hosts);
    int64_t cores = (int64_t)h->machine->plan.size.of[RESOURCE_CPU] / 8000;
    for (int64_t n = rng_between(&t->rng, 1, 4); n > 0; n--) {
        int64_t width = cores * rng_between(&t->rng, 1, 2), run_ms = rng_between(&t->rng, 2000, 8000);
        int64_t deadline_ms = run_ms + rng_between(&t->rng, 1000, 12000);
        bool honest = !one_in(t, 5);
        struct job job = {.invocation = jobs_command(t, "work %d", (int)(honest ? run_ms : 3 * run_ms)),
                          .request = {.demand = {.amounts = {{1000 * (uint64_t)width, GIB}},
                                                 .availability = 0.95,
                                                 .duration_ms = deadline_ms},
                                      .count = 1,
                                      .labels = &h->only_here,
                                      .n_labels = !one_in(t, 4),
                                      .purpose = PURPOSE_JOB,
                                      .timing = {deadline_ms, run_ms * width}}};
        job.wait_ms = one_in(t, 3) ? deadline_ms : 0;
        struct submission *s = jobs_add(t, job);
        jobs_send(t, s, NULL);
        VEC_PUSH(&d->jobs, (struct timed_job){s, honest});
    }
}

static void note_start(struct trial *t, struct deadlines *d, const struct trial_host *h,
                       const struct process *p)
{
    const struct agent *a = agent_of(h);
    VEC_EACH (job, &d->jobs) {
        if (!text_equal(job->submission->job.id, p->job))
            continue;
        const struct hosted_run *r = map_get(&a->runs.by_name, p->name);
        const struct grant *grant = &ledger_find(&a->ledger, &r->record.run.ticket, LEASE_ACTIVE)->grant;
        bool prompt = agent_now(a) - grant->term.began_at < START_MS;
        int64_t due_ms = t->world->now_ms + grant->schedule_entry.due_at - agent_now(a);
        VEC_PUSH(&d->runs, (struct timed_run){h, p, job->honest && prompt ? due_ms : NEVER});
    }
}

static void after_step(struct trial *t, void *state, struct machine *m)
{
    struct deadlines *d = state;
    const struct trial_host *h = m->processes.n ? trial_host_of(t, m) : NULL;
    while (h && d->processes_seen[h->index] < m->processes.n)
        note_start(t, d, h, m->processes.items[d->processes_seen[h->index]++]);
}

static void check_pool(struct trial *t, const struct deadlines *d, const struct trial_host *h)
{
    int64_t now_ms = t->world->now_ms;
    uint64_t pool = 0, used = 0;
    VEC_EACH (e, &agent_of(h)->ledger.live)
        pool = GREATER(pool, (*e)->grant.schedule_entry.capacity);
    VEC_EACH (r, &d->runs)
        if (r->host == h && process_end_ms(r->process) > now_ms && !process_is_paused(r->process, now_ms))
            used += r->process->limits.of[RESOURCE_CPU];
    if (used > pool)
        trial_violation(t, "tasks with deadlines use %s cores of a pool of %s on %s", format_cpu(used).text,
                        format_cpu(pool).text, h->machine->address);
}

static void poll(struct trial *t, void *state)
{
    VEC_EACH (h, &t->hosts)
        if (agent_of(*h) && !trial_lost(t, (*h)->machine, ""))
            check_pool(t, state, *h);
}

static void finish(struct trial *t, void *state)
{
    const struct deadlines *d = state;
    VEC_EACH (r, &d->runs) {
        if (r->due_ms == NEVER || r->process->was_frozen || trial_lost(t, r->host->machine, ""))
            continue;
        trial_count(t, "deadlines");
        if (process_end_ms(r->process) > r->due_ms || process_ending(r->process).cause == CAUSE_LEASE_ENDED)
            trial_violation(t, "%s missed its deadline on %s", r->process->job, r->host->machine->address);
    }
}

static void free_state(void *state)
{
    struct deadlines *d = state;
    VEC_FREE(&d->jobs);
    VEC_FREE(&d->runs);
}

const struct workload deadlines_workload = {
    sizeof(struct deadlines), 2, .request = request, .poll = poll, .after_step = after_step, .finish = finish,
    .free = free_state};
