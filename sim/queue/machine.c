#include "sim/queue/machine.h"

#include <inttypes.h>

#include "common/method/queue/backfill.h"
#include "common/method/queue/order.h"

struct logged_job {
    struct order_job waiting; /* It comes first, so that a choice leads back here. */
    const struct swf_job *swf;
    int64_t started_ms;
};

struct machine_run {
    struct queue_order order;
    struct map classes;
    VEC(struct logged_job *) running;
    int64_t processors, free, now_ms;
};

static struct phrase owner_of(const struct swf_job *job)
{
    return phrase_of("u%" PRId64 "@log", job->user);
}

static struct phrase class_key(const struct swf_job *job)
{
    return phrase_of("%" PRId64 "/%" PRId64 "/%" PRId64, job->user, job->processors, job->asked_s);
}

static struct capacity_part processors_part(int64_t processors)
{
    return (struct capacity_part){.amounts.of[RESOURCE_CPU] = (uint64_t)processors};
}

static int64_t end_ms(const struct logged_job *job)
{
    return job->started_ms + job->swf->ran_s * SECOND_MS;
}

static void arrive(struct machine_run *m, struct logged_job *job)
{
    struct order_class *c = map_get(&m->classes, class_key(job->swf).text);
    if (!c) {
        map_put(&m->classes, class_key(job->swf).text, c = alloc_array(1, sizeof *c));
        *c = (struct order_class){.length_ms = job->swf->asked_s * SECOND_MS,
                                  .cores = (double)job->swf->processors};
        order_open(&m->order, c, owner_of(job->swf).text, m->now_ms);
    }
    job->waiting.since_ms = m->now_ms;
    order_add(&m->order, c, &job->waiting, m->now_ms);
}

static void start(struct machine_run *m, const struct order_choice *choice)
{
    struct logged_job *job = (struct logged_job *)choice->job;
    job->started_ms = m->now_ms;
    m->free -= job->swf->processors;
    VEC_PUSH(&m->running, job);
    order_remove(&m->order, choice->job, m->now_ms);
    order_hold(&m->order, owner_of(job->swf).text, choice->class->cores, m->now_ms);
    order_started(&m->order, choice, m->now_ms);
    if (choice->class->jobs.heap.n)
        return;
    order_close(&m->order, choice->class);
    map_remove(&m->classes, class_key(job->swf).text);
    free(choice->class);
}

static void end_jobs(struct machine_run *m)
{
    for (size_t i = m->running.n; i-- > 0;) {
        const struct swf_job *job = m->running.items[i]->swf;
        if (end_ms(m->running.items[i]) > m->now_ms)
            continue;
        m->free += job->processors;
        order_hold(&m->order, owner_of(job).text, -(double)job->processors, m->now_ms);
        order_ended(&m->order, owner_of(job).text, (double)job->processors * (double)(job->ran_s * SECOND_MS),
                    m->now_ms);
        VEC_REMOVE(&m->running, i);
    }
}

static struct backfill reserve(const struct machine_run *m, const struct swf_job *job)
{
    SCOPED_FREE struct occupant *all = alloc_array(m->running.n, sizeof *all);
    for (size_t i = 0; i < m->running.n; i++) {
        const struct logged_job *r = m->running.items[i];
        all[i] = (struct occupant){processors_part(r->swf->processors),
                                   r->started_ms + r->swf->asked_s * SECOND_MS - m->now_ms, false};
    }
    return backfill_plan(processors_part(m->processors), processors_part(job->processors), 0, all,
                         m->running.n);
}

static void start_jobs(struct machine_run *m)
{
    struct backfill plan = {0};
    order_wake(&m->order, m->now_ms);
    for (struct order_choice choice; m->free && (choice = order_next(&m->order, m->now_ms)).job;) {
        const struct swf_job *job = ((struct logged_job *)choice.job)->swf;
        struct occupant newcomer = {processors_part(job->processors), job->asked_s * SECOND_MS, false};
        bool unbound = choice.role == ORDER_FIRST || choice.overtakes;
        if (job->processors <= m->free && (unbound || backfill_admit(&plan, &newcomer))) {
            start(m, &choice);
            if (unbound)
                order_wake(&m->order, m->now_ms);
            continue;
        }
        if (choice.role == ORDER_FIRST)
            plan = reserve(m, job);
        order_refused(&m->order, &choice, m->now_ms + SECOND_MS, m->now_ms);
    }
}

int64_t *machine_schedule(const struct swf_log *log)
{
    struct machine_run m = {.processors = log->processors, .free = log->processors};
    size_t n = log->jobs.n, arrived = 0;
    int64_t first_s = log->jobs.items->submitted_s;
    SCOPED_FREE struct logged_job *jobs = alloc_array(n, sizeof *jobs);
    for (size_t i = 0; i < n; i++)
        jobs[i] = (struct logged_job){.waiting.number = i, .swf = &log->jobs.items[i]};
    while (arrived < n || m.running.n) {
        m.now_ms = arrived < n ? (jobs[arrived].swf->submitted_s - first_s) * SECOND_MS : NEVER;
        VEC_EACH (job, &m.running)
            m.now_ms = LESSER(m.now_ms, end_ms(*job));
        end_jobs(&m);
        while (arrived < n && (jobs[arrived].swf->submitted_s - first_s) * SECOND_MS <= m.now_ms)
            arrive(&m, &jobs[arrived++]);
        start_jobs(&m);
    }
    int64_t *starts_s = alloc_array(n, sizeof *starts_s);
    for (size_t i = 0; i < n; i++)
        starts_s[i] = first_s + jobs[i].started_ms / SECOND_MS;
    order_free(&m.order);
    map_free(&m.classes);
    VEC_FREE(&m.running);
    return starts_s;
}
