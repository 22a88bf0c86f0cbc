#include "snschedd/core/jobs/promises.h"

#include <math.h>

#include "snschedd/core/jobs/dependencies.h"
#include "snschedd/core/jobs/outlook.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/jobs/workload.h"

#define REVIEW_MS MINUTE_MS
#define QUIET_MS (2 * SECOND_MS)
/* For a search that is refused at first, and for the last task's results. */
#define LEEWAY_MS (10 * SECOND_MS)
/* Hosts are asked about a job without a promise once it has waited so long. */
#define ASK_AFTER_MS MINUTE_MS
/* Tasks that used this many times their stated work are not what was promised for. */
#define UNDERSTATED 1.1

enum { OPEN_MAX = 256, DEPENDENCY_DEPTH = 8 };
/* A job that has been refused so often in a row has no room, rather than bad luck. */
enum { SETTLED_REFUSALS = 2 };

struct open_promise {
    struct job_entry *job; /* It is a holder. */
    double slack;          /* The work that may still go ahead of it. */
    int64_t overtaken_ms;
};

struct promises {
    VEC(struct open_promise) open; /* The oldest first. */
    VEC(struct finish_tally) days;
    int64_t review_ms;
};

static int64_t whole_ms(double ms)
{
    return (int64_t)fmin(ceil(ms), 3650.0 * DAY_MS);
}

static int64_t due_in_ms(const struct scheduler *s, const struct job_entry *j)
{
    return j->record.promise.promised_wall_ms - scheduler_wall_ms(s);
}

static struct eta eta_of(const struct job_prospect *p, double ahead)
{
    double start_ms = p->bag.waiting ? bag_start_ms(&p->bag, p->free[LIKELY], p->ahead_of_first) : INFINITY;
    double likely_ms = bag_finish_ms(&p->bag, p->free[LIKELY], ahead, LIKELY);
    double sure_ms = fmax(bag_finish_ms(&p->bag, p->free[SURE], ahead, SURE), likely_ms) + LEEWAY_MS;
    return (struct eta){isfinite(start_ms), isfinite(start_ms) ? whole_ms(start_ms) : 0,
                        isfinite(likely_ms) ? GREATER(whole_ms(likely_ms), 1) : 0,
                        sure_ms <= PROMISE_MAX_MS ? whole_ms(sure_ms) : 0};
}

static void refuse(struct task *t, const struct job *job, const struct job_prospect *p, const struct eta *eta)
{
    struct answer a = answer_of(OUTCOME_REFUSED, "that cannot be promised%s",
                                p->least_speed > 0 ? "" : ", as no host that could take it has answered");
    a.queue.eta = eta;
    a.queue.count = (uint32_t)bag_tasks_in_time(p->bag, p->free[SURE], p->ahead_of_last,
                                                (double)(job->queue.by_ms - LEEWAY_MS));
    task_finish(t, a);
}

bool promises_weigh(struct task *t, const struct job *job, struct eta *eta, struct finish_promise *promise)
{
    struct scheduler *s = t->scheduler;
    if (s->queue->promises->open.n >= OPEN_MAX) {
        task_finish(
            t, answer_blocked(OBSTACLE_LIMIT, "%d promises are open already, which is the limit", OPEN_MAX));
        return false;
    }
    if (!outlook_find(s, job)) {
        task_finish(t, answer_of(OUTCOME_FAILED, "no site has said what its hosts can do; try again"));
        return false;
    }
    workload_update(s, true);
    struct job_prospect p = workload_prospect(s, job, NULL);
    *eta = eta_of(&p, p.ahead_of_last);
    if (!eta->promised_ms || eta->promised_ms > job->queue.by_ms) {
        refuse(t, job, &p, eta);
        return false;
    }
    *promise =
        (struct finish_promise){scheduler_wall_ms(s) + job->queue.by_ms,
                                scheduler_wall_ms(s) + eta->promised_ms, p.least_speed, VERDICT_PENDING};
    return true;
}

void promises_watch(struct scheduler *s, struct job_entry *j)
{
    if (!job_has_promise(j))
        return;
    VEC_PUSH(&s->queue->promises->open, (struct open_promise){.job = j});
    j->holders++;
    s->queue->promises->review_ms = 0;
}

static bool was_understated(const struct job_entry *j)
{
    double used_ms = 0, stated_ms = 0;
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        struct round last = progress_round(&j->tasks[i]);
        double used = last.n ? (double)last.runs[0]->run.use.cpu_ms * j->record.promise.speed : 0;
        double stated = (double)steps_work_ms(j, i);
        if (j->tasks[i].state == JOB_DONE || used > stated) {
            used_ms += used;
            stated_ms += stated + SECOND_MS;
        }
    }
    return used_ms > UNDERSTATED * stated_ms;
}

/* Whether a task failed because its host went away, and not for a reason of its own. */
static bool is_ogives_doing(const struct job_entry *j)
{
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        struct round last = progress_round(&j->tasks[i]);
        enum cause cause = last.n ? last.runs[0]->run.ending.cause : CAUSE_NONE;
        if (j->tasks[i].state == JOB_FAILED && (cause == CAUSE_LOST || cause_is_eviction(cause)))
            return true;
    }
    return false;
}

/* Work that was understated is left out whether or not it was in time, so that it cannot flatter the record.
 */
static enum verdict judge(const struct scheduler *s, const struct job_entry *j)
{
    bool ended = job_has_ended(progress_state(j));
    int64_t at_ms = ended ? progress_ended_wall_ms(j) : scheduler_wall_ms(s);
    bool late = at_ms > j->record.promise.promised_wall_ms;
    if (!ended && !late)
        return VERDICT_PENDING;
    enum cause closed = j->record.closed.cause;
    if (was_understated(j) || (!late && closed && closed != CAUSE_WAIT_OVER))
        return VERDICT_UNKNOWN;
    bool lost = j->tally[JOB_FAILED] && is_ogives_doing(j);
    return late || closed || lost ? VERDICT_BROKEN : j->tally[JOB_FAILED] ? VERDICT_UNKNOWN : VERDICT_KEPT;
}

struct finish_tallies promises_tallies(struct scheduler *s)
{
    struct promises *p = s->queue->promises;
    while (p->days.n && p->days.items->day + FINISH_DAYS <= scheduler_wall_ms(s) / DAY_MS)
        VEC_REMOVE(&p->days, 0);
    return (struct finish_tallies){p->days.items, p->days.n};
}

static void settle(struct scheduler *s, struct job_entry *j, enum verdict verdict)
{
    struct promises *p = s->queue->promises;
    uint32_t today = (uint32_t)(GREATER(scheduler_wall_ms(s), 0) / DAY_MS);
    if (!promises_tallies(s).n_rows || p->days.items[p->days.n - 1].day < today)
        VEC_PUSH(&p->days, (struct finish_tally){.day = today});
    struct finish_tally *tally = &p->days.items[p->days.n - 1];
    tally->kept += verdict == VERDICT_KEPT;
    tally->broken += verdict == VERDICT_BROKEN;
    tally->unknown += verdict == VERDICT_UNKNOWN;
    struct finish_tallies all = promises_tallies(s);
    journal_put(&s->node->journal, "finishes", &(struct record){.finishes = &all});
    j->record.promise.verdict = verdict;
    job_table_save(s, j);
    if (verdict == VERDICT_BROKEN)
        node_log(s->node, LOG_LEVEL_WARNING, "job %s of %s was not done as promised", j->record.job.id,
                 j->record.job.owner);
}

static void review(struct scheduler *s)
{
    workload_update(s, true);
    VEC_EACH (open, &s->queue->promises->open) {
        const struct job *job = &open->job->record.job;
        open->slack = 0;
        if (!open->job->tally[JOB_QUEUED])
            continue;
        outlook_want(s, open->job);
        struct job_prospect p = workload_prospect(s, job, open->job);
        if (p.least_speed > 0)
            open->slack = bag_slack(&p.bag, p.free[SURE], p.promised_ahead,
                                    (double)(due_in_ms(s, open->job) - LEEWAY_MS));
    }
}

int64_t promises_run(struct scheduler *s)
{
    struct promises *p = s->queue->promises;
    int64_t now_ms = s->node->now_ms;
    for (size_t i = p->open.n; i-- > 0;) {
        struct job_entry *j = p->open.items[i].job;
        enum verdict verdict = judge(s, j);
        if (verdict == VERDICT_PENDING)
            continue;
        settle(s, j, verdict);
        j->holders--;
        VEC_REMOVE(&p->open, i);
    }
    if (p->open.n && now_ms >= p->review_ms) {
        int64_t soonest_ms = REVIEW_MS;
        VEC_EACH (open, &p->open)
            soonest_ms = LESSER(soonest_ms, due_in_ms(s, open->job) / 10);
        p->review_ms = now_ms + GREATER(soonest_ms, SECOND_MS);
        review(s);
    }
    return p->open.n ? p->review_ms : NEVER;
}

/* Room that the promised job has just been refused is of no use to it, so one other task may have that. But
 * not while its own tasks are ending, when more may come free at any moment. */
static bool leaves_room(const struct scheduler *s, const struct open_promise *open,
                        const struct job_entry *other)
{
    const struct queue_class *qc = open->job->queue_class;
    int64_t now_ms = s->node->now_ms;
    /* A task much like its own would get the room that it nearly has. */
    const struct queue_class *theirs = other->queue_class;
    if (open->job->tally[JOB_RUNNING] && theirs->need.selection == qc->need.selection &&
        2 * theirs->order.cores > qc->order.cores && 2 * theirs->order.length_ms > qc->order.length_ms)
        return false;
    return qc->refusals >= SETTLED_REFUSALS && !qc->placing && !other->placing &&
           now_ms - qc->asked_ms < SECOND_MS && qc->asked_ms > open->overtaken_ms &&
           now_ms < queue_pause_end_ms(qc) &&
           llabs(scheduler_wall_ms(s) - open->job->active_wall_ms) >= QUIET_MS;
}

struct order_choice promises_guard(struct scheduler *s, struct order_choice choice)
{
    const struct job_entry *chosen = queue_job_of(choice.job);
    VEC_EACH (open, &s->queue->promises->open) {
        struct job_entry *j = open->job;
        if (j == chosen)
            break;
        if (j->turn.order.class && workload_cost(chosen, due_in_ms(s, j)) > open->slack &&
            !leaves_room(s, open, chosen))
            return (struct order_choice){
                .job = &j->turn.order, .class = j->turn.order.class, .role = ORDER_FIRST};
    }
    return choice;
}

void promises_note_start(struct scheduler *s, const struct job_entry *j)
{
    VEC_EACH (open, &s->queue->promises->open) {
        if (open->job == j)
            break;
        open->slack -= workload_cost(j, due_in_ms(s, open->job));
        open->overtaken_ms = s->node->now_ms;
    }
}

static struct eta estimate(struct scheduler *s, const struct job_entry *j)
{
    const struct job *job = &j->record.job;
    struct job_prospect p = workload_prospect(s, job, j);
    double ahead = p.ahead_of_last;
    VEC_EACH (open, &s->queue->promises->open)
        if (open->job == j)
            ahead = fmin(ahead, p.promised_ahead + fmax(open->slack, 0));
    p.ahead_of_first = fmin(p.ahead_of_first, ahead);
    struct eta eta = eta_of(&p, ahead);
    bool refused = j->queue_class && j->queue_class->why[0];
    if (refused && (!eta.has_start || s->node->now_ms - j->waits_from_ms >= ASK_AFTER_MS))
        outlook_want(s, j);
    /* Nothing is known to be in its way. */
    if (p.bag.waiting && !eta.has_start && !refused && !(p.least_speed > 0))
        eta = (struct eta){.has_start = true};
    eta.likely_ms = j->load.is_known ? eta.likely_ms : 0;
    eta.promised_ms = !job->queue.by_ms                                        ? 0
                      : job_has_promise(j) && eta.likely_ms <= due_in_ms(s, j) ? GREATER(due_in_ms(s, j), 1)
                                                                               : eta.promised_ms;
    return eta;
}

/* A job that waits for others starts when they are done. One of unknown length is taken to run for a lease.
 */
struct eta promises_eta(struct scheduler *s, const struct job_entry *j)
{
    workload_update(s, false);
    struct eta eta = estimate(s, j);
    int64_t after_ms = 0, lead_ms = queue_lead_ms(s, j);
    const struct job_entry *awaited = j;
    for (int depth = 0; depth < DEPENDENCY_DEPTH && (awaited = dependencies_awaited(s, awaited)); depth++) {
        struct eta theirs = estimate(s, awaited);
        after_ms += theirs.likely_ms ? theirs.likely_ms
                                     : theirs.start_ms + awaited->record.job.request.demand.duration_ms;
    }
    after_ms = GREATER(after_ms, lead_ms);
    if (after_ms > eta.start_ms) {
        eta.likely_ms += eta.likely_ms && j->tally[JOB_QUEUED] ? after_ms - eta.start_ms : 0;
        eta.start_ms = after_ms;
        eta.has_start = true;
    }
    return eta;
}

void promises_restore(struct scheduler *s, const struct saved *saved)
{
    VEC_EACH (item, &saved->records) {
        const struct finish_tallies *stored = item->record.finishes;
        for (size_t i = 0; stored && i < stored->n_rows; i++)
            VEC_PUSH(&s->queue->promises->days, stored->rows[i]);
    }
}

struct promises *promises_create(void)
{
    return alloc_array(1, sizeof(struct promises));
}

void promises_destroy(struct promises *p)
{
    VEC_FREE(&p->open);
    VEC_FREE(&p->days);
    free(p);
}
