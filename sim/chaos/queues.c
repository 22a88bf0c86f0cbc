/* Jobs that use the queue's options: dependencies, limits, priorities, reservations and further rounds. */
#include "sim/chaos/jobs.h"

struct chain {
    const struct submission *earlier, *later;
};

struct queues {
    struct share_row shares[1];
    VEC(struct submission *) all;
    VEC(struct chain) chains;
    int64_t reserved_until_at[TRIAL_HOSTS_MAX];
};

static void prepare(struct trial *t, void *state)
{
    struct queues *q = state;
    struct identity user = trial_user(0);
    TEXT_COPY(q->shares->who, identity_owner(&user).text);
    q->shares->share = 3;
    VEC_EACH (m, &t->world->machines) {
        (*m)->gateway.shares = q->shares;
        (*m)->gateway.n_shares = one_in(t, 2);
    }
}

static void requeue(struct trial *t, struct submission *s)
{
    trial_say(t, "requeuing %s", s->ticket.id);
    s->requeued = true;
    world_send(s->scheduler, s->user,
               (struct query){.op = OP_REQUEUE, .ticket = &s->ticket, .requeue.failed = one_in(t, 2)});
    trial_count(t, "requeues");
}

static void follow(struct trial *t, struct queues *q, struct submission *s, const struct submission *earlier)
{
    struct dependency *d = arena_array(&t->arena, 1, sizeof *d);
    TEXT_COPY(d->id, earlier->job.id);
    d->any_ending = one_in(t, 3);
    s->scheduler = earlier->scheduler;
    s->user = earlier->user;
    s->job.queue.after = d;
    s->job.queue.n_after = 1;
    VEC_PUSH(&q->chains, (struct chain){earlier, s});
}

static void request(struct trial *t, void *state)
{
    struct queues *q = state;
    if (q->all.n && one_in(t, 5)) {
        requeue(t, PICK(t, &q->all));
        return;
    }
    const struct trial_host *h = PICK(t, &t->hosts);
    uint64_t cpu = one_in(t, 3) ? h->machine->plan.size.of[RESOURCE_CPU] / 4 : one_in(t, 3) ? 0 : 500;
    struct job job = {
        .invocation = jobs_command(t, "sleep %d exit %d", (int)rng_below(&t->rng, 3000), one_in(t, 4)),
        .request = {.demand = {.amounts = {{cpu, GIB}}, .availability = 0.8, .duration_ms = 10 * SECOND_MS},
                    .count = 1,
                    .labels = &h->only_here,
                    .n_labels = one_in(t, 2),
                    .purpose = PURPOSE_JOB},
        .wait_ms = 5 * SECOND_MS};
    job.array = one_in(t, 2) ? 4 : 0;
    job.queue.priority = (int32_t)rng_between(&t->rng, -1, 1);
    job.queue.most_running = (uint32_t)rng_below(&t->rng, 3);
    job.queue.idempotent = one_in(t, 4);
    job.queue.must_be_possible = one_in(t, 2);
    struct submission *s = jobs_add(t, job);
    if (q->all.n && one_in(t, 2))
        follow(t, q, s, q->all.items[q->all.n - 1]);
    VEC_PUSH(&q->all, s);
    jobs_send(t, s, NULL);
}

static void after_step(struct trial *t, void *state, struct machine *m)
{
    struct queues *q = state;
    const struct trial_host *h = m->self.role == ROLE_HOST ? trial_host_of(t, m) : NULL;
    if (!h || agent_of(h)->reservation.until_at == q->reserved_until_at[h->index])
        return;
    q->reserved_until_at[h->index] = agent_of(h)->reservation.until_at;
    if (q->reserved_until_at[h->index])
        trial_count(t, "reservations");
}

static bool may_overlap(const struct trial *t, const struct submission *s)
{
    return s->requeued || s->job.queue.idempotent || trial_lost(t, NULL, "");
}

static bool had_succeeded(const process_list *all, uint32_t index, int64_t by_ms)
{
    VEC_EACH (p, all) {
        struct ending ending = process_ending(*p);
        if (GREATER(process_number(*p, "OGIVE_ARRAY_INDEX"), 0) == index && process_end_ms(*p) <= by_ms &&
            ending_is_success(&ending))
            return true;
    }
    return false;
}

static void check_chain(struct trial *t, struct chain c)
{
    SCOPED(vec_free) process_list earlier = jobs_processes(t, c.earlier);
    SCOPED(vec_free) process_list later = jobs_processes(t, c.later);
    VEC_EACH (p, &later) {
        for (uint32_t i = 0; !c.later->job.queue.after->any_ending && i < job_size(&c.earlier->job); i++)
            if (!had_succeeded(&earlier, i, (*p)->started_ms))
                trial_violation(t, "%s started before %s had succeeded", c.later->job.id, c.earlier->job.id);
        VEC_EACH (before, &earlier)
            if (process_end_ms(*before) > (*p)->started_ms && !may_overlap(t, c.earlier))
                trial_violation(t, "%s started before %s had ended", c.later->job.id, c.earlier->job.id);
    }
    if (later.n)
        trial_count(t, "dependencies");
}

static void check_limit(struct trial *t, const struct submission *s)
{
    SCOPED(vec_free) process_list all = jobs_processes(t, s);
    VEC_EACH (p, &all) {
        uint32_t running = 0;
        VEC_EACH (other, &all)
            running += (*other)->started_ms <= (*p)->started_ms && (*p)->started_ms < process_end_ms(*other);
        if (running > s->job.queue.most_running)
            trial_violation(t, "%s ran %u tasks at once with a limit of %u", s->job.id, running,
                            s->job.queue.most_running);
    }
}

/* Every job has ended by now, and services are gone. */
static void finish(struct trial *t, void *state)
{
    const struct queues *q = state;
    VEC_EACH (c, &q->chains)
        check_chain(t, *c);
    VEC_EACH (s, &q->all)
        if ((*s)->job.queue.most_running && !may_overlap(t, *s))
            check_limit(t, *s);
    VEC_EACH (h, &t->hosts)
        if (agent_of(*h)->reservation.until_at > agent_now(agent_of(*h)))
            trial_violation(t, "%s still keeps room for a job", (*h)->machine->address);
}

static void free_state(void *state)
{
    struct queues *q = state;
    VEC_FREE(&q->all);
    VEC_FREE(&q->chains);
}

const struct workload queues_workload = {
    sizeof(struct queues), 3, prepare, request, .after_step = after_step, .finish = finish,
    .free = free_state};
