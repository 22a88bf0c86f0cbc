#include "snschedd/core/jobs/workload.h"

#include <math.h>

#include "snschedd/core/jobs/outlook.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/reservation.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/table.h"

/* Stock is reused for a millisecond for each so many tasks, which bounds the time that taking it takes. */
enum { TASKS_PER_MS = 10 };

/* What it takes to place, start and collect a task, until the job's own tasks have shown that. */
static const double overhead_ms[CERTAINTY_COUNT] = {250, 1000};
/* A lease keeps its level for 95% of the time, and some leases break. */
#define SLOW_TASK 1.1
/* The present lasts for about so long before the forecast takes over. */
#define PRESENT_MS (15.0 * MINUTE_MS)

struct busy_cores {
    double cores, from_ms, left_ms[CERTAINTY_COUNT];
};

struct foreseen {
    struct ramp free[CERTAINTY_COUNT];
};

struct workload {
    uint64_t number, changes;
    int64_t made_ms;
    size_t tasks;
    VEC(struct busy_cores) busy;
    double promised;         /* The sure work of the waiting tasks of all jobs with a promise. */
    struct map users;        /* Of struct user_load. */
    struct ramp by_standing; /* The other work that is done before all users have reached a standing. */
    struct map foreseen;     /* By the key of an outlook. */
    struct ramp unforeseen;  /* The cores that come free, if hosts give no more and no less than now. */
};

struct user_load {
    double standing, share, work;
};

static double cores_of(const struct job *job)
{
    struct demand d = request_implemented(&job->request, 0).demand;
    return (double)demand_counted_cpu(&d) / 1000 * job->request.count;
}

/* Without stated work, a task is taken to use up its lease. */
static double expected_ms(const struct job *job, int64_t work_ms, double speed)
{
    double lease_ms = (double)request_implemented(&job->request, 0).demand.duration_ms;
    return work_ms ? (double)job_run_ms(job, work_ms) / speed + overhead_ms[LIKELY] : fmax(lease_ms, 1);
}

/* The waiting tasks as they were stated, before what has been seen corrects that. */
struct stated {
    double count, sum_ms, longest_ms;
};

static struct task_bag bag_of(const struct job *job, struct stated waiting, const struct run_lengths *seen,
                              double slowness)
{
    bool stated = job->queue.work_ms || job->steps_digest;
    double most_ms = job->request.purpose == PURPOSE_JOB && !job->request.n_implementations
                         ? (double)job->request.demand.duration_ms + overhead_ms[SURE]
                         : INFINITY;
    struct task_bag b = {
        .cores = cores_of(job), .waiting = waiting.count, .most_at_once = job->queue.most_running};
    for (enum certainty c = 0; waiting.count && c < CERTAINTY_COUNT; c++) {
        double extra_ms = seen->n ? 0 : overhead_ms[c] - overhead_ms[LIKELY];
        double slow = run_lengths_slow(seen, stated, c) * (c == SURE ? SLOW_TASK * slowness : 1);
        b.mean_ms[c] =
            fmin(waiting.sum_ms / waiting.count * run_lengths_mean(seen, stated, c) + extra_ms, most_ms);
        b.longest_ms[c] = fmin(waiting.longest_ms * slow + extra_ms, most_ms);
    }
    return b;
}

static const struct run *last_run(const struct job_task *e)
{
    return e->runs.n ? &e->runs.items[e->runs.n - 1]->run : NULL;
}

/* Short tasks end first, so one that has already run for longer than expected counts too. */
static struct run_lengths lengths_seen(const struct scheduler *s, const struct job_entry *j, double speed)
{
    struct run_lengths seen = {0};
    for (int pass = 0; pass < 2; pass++) {
        double ratio = run_lengths_mean(&seen, false, LIKELY);
        for (uint32_t i = 0; j->n_runs && i < job_size(&j->record.job); i++) {
            const struct run *run = last_run(&j->tasks[i]);
            if (!run || j->tasks[i].state != (pass ? JOB_RUNNING : JOB_DONE))
                continue;
            double expected = expected_ms(&j->record.job, steps_work_ms(j, i), speed);
            double took = (double)((pass ? scheduler_wall_ms(s) : run->ended_wall_ms) - run->started_wall_ms);
            bool resumed = run->round && j->record.job.invocation.files.checkpoint.size;
            if (pass ? took > expected * ratio : !resumed)
                run_lengths_add(&seen, expected, fmax(took, 1));
        }
    }
    return seen;
}

static void count_running(struct scheduler *s, struct job_entry *j, uint32_t index,
                          const struct run_lengths *seen, double speed)
{
    const struct job *job = &j->record.job;
    double expected = expected_ms(job, steps_work_ms(j, index), speed);
    /* It is below 0 for one that is booked for later. */
    double age_ms = (double)(scheduler_wall_ms(s) - last_run(&j->tasks[index])->started_wall_ms);
    struct task_bag one = bag_of(job, (struct stated){1, expected, expected}, seen, 1);
    bool is_known = j->load.is_known;
    struct busy_cores busy = {.cores = one.cores, .from_ms = fmax(-age_ms, 0)};
    for (enum certainty c = 0; c < CERTAINTY_COUNT; c++) {
        /* One that nothing is known of is taken to be half done, and a replica to stay. */
        double least_ms = j->hooks                              ? PROMISE_MAX_MS
                          : job->request.purpose == PURPOSE_JOB ? 0
                          : is_known                            ? age_ms / 20
                                                                : age_ms;
        busy.left_ms[c] = fmax(one.mean_ms[c] - age_ms, least_ms);
        j->load.bag.running_ms[c] =
            fmax(j->load.bag.running_ms[c], fmax(one.longest_ms[c] - age_ms, least_ms));
    }
    VEC_PUSH(&s->queue->workload->busy, busy);
}

static void count_job(struct scheduler *s, struct job_entry *j)
{
    const struct job *job = &j->record.job;
    const struct outlook_entry *o = outlook_find(s, job);
    bool has_speed = o && o->forecast.speed > 0;
    double speed = has_speed ? o->forecast.speed : 1;
    struct run_lengths seen = lengths_seen(s, j, speed);
    struct stated waiting = {0};
    for (uint32_t i = 0; j->tally[JOB_QUEUED] && i < job_size(job); i++) {
        double ms = j->tasks[i].state == JOB_QUEUED ? expected_ms(job, steps_work_ms(j, i), speed) : 0;
        waiting =
            (struct stated){waiting.count + (ms > 0), waiting.sum_ms + ms, fmax(waiting.longest_ms, ms)};
    }
    j->load = (struct job_load){
        .stock = s->queue->workload->number,
        .is_known = seen.n || job->queue.work_ms || job->steps_digest || job->request.purpose == PURPOSE_JOB,
        .bag = bag_of(job, waiting, &seen, has_speed ? speed / o->forecast.least_speed : 1)};
    for (uint32_t i = 0; j->tally[JOB_RUNNING] && i < job_size(job); i++)
        if (j->tasks[i].state == JOB_RUNNING && j->tasks[i].runs.n)
            count_running(s, j, i, &seen, speed);
    s->queue->workload->tasks += job_size(job);
}

static struct user_load user_load_of(struct scheduler *s, const char *owner)
{
    const struct user_load *known = map_get(&s->queue->workload->users, owner);
    if (known)
        return *known;
    const struct share_account *a = shares_account(&s->queue->order.shares, owner, s->node->now_ms);
    return (struct user_load){share_used(a, s->node->now_ms), a->share, 0};
}

static int by_priority(const void *left, const void *right)
{
    const struct job_record *a = &(*(const struct job_entry *const *)left)->record,
                            *b = &(*(const struct job_entry *const *)right)->record;
    return a->job.queue.priority != b->job.queue.priority
               ? COMPARE(b->job.queue.priority, a->job.queue.priority)
               : COMPARE(a->order, b->order);
}

static void line_up(struct scheduler *s, struct job_entry *j)
{
    struct workload *w = s->queue->workload;
    const char *owner = j->record.job.owner;
    struct user_load *u = map_get(&w->users, owner);
    if (!u) {
        struct user_load first = user_load_of(s, owner);
        map_put(&w->users, owner, u = alloc_copy(&first, sizeof first));
    }
    j->load.own_ahead = u->work;
    u->work += queue_awaits_dependency(j) || queue_lead_ms(s, j) || job_has_promise(j)
                   ? 0
                   : bag_work(&j->load.bag, LIKELY);
}

/* Where nothing of this scheduler's is in the way of the first job, its reservation says when others' work is
 * not. */
static void foresee_nothing(struct scheduler *s)
{
    struct workload *w = s->queue->workload;
    double held = 0;
    VEC_EACH (busy, &w->busy) {
        ramp_add(&w->unforeseen, busy->left_ms[LIKELY], busy->cores);
        held += busy->from_ms ? 0 : busy->cores;
        ramp_add(&w->unforeseen, busy->from_ms, busy->from_ms ? -busy->cores : 0);
    }
    int64_t in_ms;
    const struct job_entry *first = reservation_opens(s, &in_ms);
    if (first && cores_of(&first->record.job) > held)
        ramp_add(&w->unforeseen, (double)in_ms, cores_of(&first->record.job) - held);
    ramp_close(&w->unforeseen);
}

static void clear(struct workload *w)
{
    VEC_FREE(&w->busy);
    map_free_all(&w->users);
    ramp_free(&w->by_standing);
    ramp_free(&w->unforeseen);
    size_t cursor = 0;
    for (struct foreseen *f; (f = map_next(&w->foreseen, &cursor));)
        for (enum certainty c = 0; c < CERTAINTY_COUNT; c++)
            ramp_free(&f->free[c]);
    map_free_all(&w->foreseen);
}

void workload_update(struct scheduler *s, bool exactly)
{
    struct queue *q = s->queue;
    struct workload *w = q->workload = q->workload ? q->workload : alloc_array(1, sizeof *w);
    int64_t age_ms = s->node->now_ms - w->made_ms;
    if (w->number && !exactly &&
        (age_ms < (int64_t)(w->tasks / TASKS_PER_MS) || (!age_ms && w->changes == q->changes)))
        return;
    clear(w);
    *w = (struct workload){
        .number = w->number + 1, .changes = q->changes, .made_ms = s->node->now_ms, .tasks = s->jobs->all.n};
    SCOPED(vec_free) VEC(struct job_entry *) waiting = {0};
    VEC_EACH (each, &s->jobs->all) {
        struct job_entry *j = *each;
        if (!j->tally[JOB_QUEUED] && !j->tally[JOB_RUNNING])
            continue;
        count_job(s, j);
        j->load.promised_ahead = w->promised;
        w->promised += job_has_promise(j) ? bag_work(&j->load.bag, SURE) : 0;
        if (j->tally[JOB_QUEUED])
            VEC_PUSH(&waiting, j);
    }
    VEC_SORT(&waiting, by_priority);
    VEC_EACH (j, &waiting)
        line_up(s, *j);
    size_t cursor = 0;
    for (const struct user_load *u; (u = map_next(&w->users, &cursor));) {
        ramp_add(&w->by_standing, u->standing, u->share);
        ramp_add(&w->by_standing, u->standing + u->work / u->share, -u->share);
    }
    ramp_close(&w->by_standing);
    foresee_nothing(s);
}

/* The other users' work that is done by the time that this one has had `own`. */
static double others_before(const struct workload *w, const struct user_load *u, double own)
{
    return fmax(ramp_sum(&w->by_standing, u->standing + own / u->share) - fmin(own, u->work), 0);
}

/* The forecast has tasks that would have started earlier. Where there is no room to start them now, they are
 * missing until they would have ended. */
static void leave_out_missing(struct ramp *r, const struct outlook_entry *o, const double *cores,
                              double age_ms, double run_ms)
{
    double missing = INFINITY, until_ms = fmax(run_ms, PRESENT_MS);
    for (size_t hour = 0; hour < COMING_HOURS && (double)hour * HOUR_MS - age_ms < until_ms; hour++) {
        missing = fmin(missing, fmax(cores[hour] - o->forecast.now, 0));
        ramp_add(r, fmax((double)hour * HOUR_MS - age_ms, 0), -missing);
        ramp_add(r, fmin((double)(hour + 1) * HOUR_MS - age_ms, until_ms), missing);
    }
}

/* After the week, the hosts are taken to go on at its mean. */
static struct ramp forecast_ramp(const struct scheduler *s, const struct outlook_entry *o, enum certainty c,
                                 double run_ms)
{
    const double *cores = c == SURE ? o->forecast.sure : o->forecast.likely;
    double age_ms = (double)(s->node->now_ms - o->made_ms), sum = 0;
    struct ramp r = {0};
    leave_out_missing(&r, o, cores, age_ms, run_ms);
    for (size_t hour = 0; hour < COMING_HOURS; hour++) {
        ramp_add(&r, fmax((double)hour * HOUR_MS - age_ms, 0), cores[hour] - (hour ? cores[hour - 1] : 0));
        sum += cores[hour];
    }
    ramp_add(&r, PROMISE_MAX_MS, sum / COMING_HOURS - cores[COMING_HOURS - 1]);
    VEC_EACH (busy, &s->queue->workload->busy) {
        ramp_add(&r, busy->from_ms, -busy->cores);
        ramp_add(&r, busy->left_ms[c], busy->cores);
    }
    ramp_close(&r);
    return r;
}

/* All jobs of a class share it, or a listing of many would take long. */
static const struct foreseen *foresee(struct scheduler *s, const struct outlook_entry *o, double run_ms)
{
    struct map *all = &s->queue->workload->foreseen;
    struct foreseen *f = map_get(all, o->key.text);
    if (!f) {
        f = alloc_array(1, sizeof *f);
        for (enum certainty c = 0; c < CERTAINTY_COUNT; c++)
            f->free[c] = forecast_ramp(s, o, c, run_ms);
        map_put(all, o->key.text, f);
    }
    return f;
}

static struct task_bag bag_of_new(const struct job *job, const struct outlook_entry *o)
{
    bool has_speed = o && o->forecast.speed > 0;
    double speed = has_speed ? o->forecast.speed : 1, mean_ms = expected_ms(job, job->queue.work_ms, speed);
    struct stated all = {
        job_size(job), job_size(job) * mean_ms,
        fmax(mean_ms, job->queue.longest_work_ms ? expected_ms(job, job->queue.longest_work_ms, speed) : 0)};
    return bag_of(job, all, &(struct run_lengths){0}, has_speed ? speed / o->forecast.least_speed : 1);
}

struct job_prospect workload_prospect(struct scheduler *s, const struct job *job, const struct job_entry *j)
{
    const struct workload *w = s->queue->workload;
    const struct outlook_entry *o = outlook_find(s, job);
    bool counted = j && j->load.stock == w->number;
    struct user_load u = user_load_of(s, job->owner);
    struct job_prospect p = {.bag = counted ? j->load.bag : bag_of_new(job, o),
                             .promised_ahead =
                                 counted && job_has_promise(j) ? j->load.promised_ahead : w->promised,
                             .least_speed = o ? o->forecast.least_speed : 0};
    double own = counted ? j->load.own_ahead : u.work;
    p.ahead_of_first = p.promised_ahead + own + others_before(w, &u, own);
    p.ahead_of_last = p.promised_ahead + own + others_before(w, &u, own + bag_work(&p.bag, LIKELY));
    const struct foreseen *f = o && p.bag.waiting ? foresee(s, o, p.bag.mean_ms[LIKELY]) : NULL;
    for (enum certainty c = 0; c < CERTAINTY_COUNT; c++)
        p.free[c] = f ? &f->free[c] : &w->unforeseen;
    return p;
}

double workload_cost(const struct job_entry *j, int64_t within_ms)
{
    double ms = j->load.is_known && j->load.bag.waiting ? j->load.bag.longest_ms[SURE] : INFINITY;
    return cores_of(&j->record.job) * fmin(ms, (double)within_ms);
}

void workload_destroy(struct workload *w)
{
    if (w)
        clear(w);
    free(w);
}
