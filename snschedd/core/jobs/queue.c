#include "snschedd/core/jobs/queue.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/task/task.h"

#define RETRY_AFTER_MS SECOND_MS
#define LONGEST_RETRY_MS (10 * MINUTE_MS)

enum { QUICK_ROUNDS = 5 };

/* A service's replicas have a class of their own. */
struct store_key queue_class_key(const struct job *job)
{
    struct store_key key;
    struct request request = job_first_request(job, job->queue.work_ms);
    request.start_key = 0;
    snprintf(key.text, sizeof key.text, "%s/%" PRIx64 "/%d/%.*s", job->owner,
             request_digest(&request, job->site), job->request.purpose,
             job->checks ? (int)strcspn(job->id, ".") : 0, job->id);
    return key;
}

/* A job without an end needs its room for good, and one without CPU needs an idle core, which no lease does.
 */
static struct queue_need need_of(const struct job *job)
{
    struct queue_need need = {.demand = job_first_request(job, job->queue.work_ms).demand,
                              .count = job->request.count};
    struct request selecting = job->request;
    selecting.demand = (struct demand){.amounts.of[RESOURCE_CPU] = !need.demand.amounts.of[RESOURCE_CPU],
                                       .duration_ms = selecting.purpose};
    selecting.count = 0;
    selecting.start_key = 0;
    need.selection = request_digest(&selecting, job->site);
    return need;
}

bool queue_need_within(const struct queue_need *less, const struct queue_need *more)
{
    return less->selection == more->selection && less->count <= more->count &&
           demand_within(&less->demand, &more->demand);
}

static void join_class(struct scheduler *s, struct job_entry *j)
{
    const struct job *job = &j->record.job;
    struct store_key key = queue_class_key(job);
    struct queue_class *qc = map_get(&s->queue->by_key, key.text);
    if (!qc) {
        struct request request = job_first_request(job, job->queue.work_ms);
        struct demand first = request_implemented(&request, 0).demand;
        qc = alloc_array(1, sizeof *qc);
        *qc = (struct queue_class){
            .order = {.length_ms = first.duration_ms,
                      .cores = (double)demand_counted_cpu(&first) / 1000 * job->request.count,
                      .open_ended = job->request.purpose == PURPOSE_OPEN_JOB && !job->queue.work_ms},
            .key = key,
            .need = need_of(job),
            .plain = !job->checks && !job->request.timing.deadline_ms && !job->queue.longest_work_ms,
            .window = 1};
        TEXT_COPY(qc->owner, job->owner);
        map_put(&s->queue->by_key, key.text, qc);
        order_open(&s->queue->order, &qc->order, job->owner, s->node->now_ms);
    }
    qc->members++;
    j->queue_class = qc;
    j->turn.order.priority = job->queue.priority;
    j->turn.order.number = j->record.order;
}

static void free_class(struct queue *q, struct queue_class *qc)
{
    order_close(&q->order, &qc->order);
    agenda_free(&qc->deadlines);
    free(qc);
}

static void leave_class(struct queue *q, struct job_entry *j)
{
    struct queue_class *qc = j->queue_class;
    j->queue_class = NULL;
    VEC_FREE(&j->waiting);
    if (--qc->members)
        return;
    map_remove(&q->by_key, qc->key.text);
    free_class(q, qc);
}

struct job_entry *queue_job_of(const struct order_job *waiting)
{
    return (struct job_entry *)((char *)waiting - offsetof(struct job_entry, turn.order));
}

int64_t queue_lead_ms(const struct scheduler *s, const struct job_entry *j)
{
    int64_t start_wall_ms = j->record.job.request.start_wall_ms;
    return start_wall_ms && !j->turn.is_due ? GREATER(start_wall_ms - scheduler_wall_ms(s), 0) : 0;
}

bool queue_awaits_dependency(const struct job_entry *j)
{
    return j->record.job.queue.n_after && !j->record.released;
}

bool queue_is_at_limit(const struct job_entry *j)
{
    uint32_t most = j->record.job.queue.most_running;
    return most && j->tally[JOB_RUNNING] + j->placing >= most;
}

/* A job's wait counts only while none of its tasks runs. */
static void set_deadline(struct scheduler *s, struct job_entry *j)
{
    struct queue_class *qc = j->queue_class;
    int64_t over_ms = j->waits_from_ms + j->record.job.wait_ms;
    if (!j->turn.order.class || j->tally[JOB_RUNNING] || j->placing) {
        agenda_cancel(&qc->deadlines, &j->turn.deadline);
        return;
    }
    agenda_set(&qc->deadlines, &j->turn.deadline, over_ms);
    if (over_ms < queue_pause_end_ms(qc))
        order_retry(&s->queue->order, &qc->order, s->node->now_ms);
}

void queue_update(struct scheduler *s, struct job_entry *j)
{
    struct queue *q = s->queue;
    int64_t now_ms = s->node->now_ms;
    if (!j->queue_class && !j->waiting.n)
        return;
    if (!j->queue_class)
        join_class(s, j);
    struct queue_class *qc = j->queue_class;
    bool ready = j->waiting.n && !queue_awaits_dependency(j) && !queue_is_at_limit(j) && !queue_lead_ms(s, j);
    if (ready != (j->turn.order.class != NULL)) {
        q->changes++;
        q->due_ms = 0;
        j->turn.order.since_ms = GREATER(j->turn.order.since_ms, j->waits_from_ms);
        if (ready)
            order_add(&q->order, &qc->order, &j->turn.order, now_ms);
        else
            order_remove(&q->order, &j->turn.order, now_ms);
    }
    set_deadline(s, j);
    if (q->order.blocked == &qc->order && !qc->order.jobs.heap.n && !qc->placing)
        order_set_aside(&q->order, &qc->order, now_ms, now_ms);
    if (!j->waiting.n && !j->placing)
        leave_class(q, j);
}

void queue_add(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    if (j->tasks[index].state != JOB_QUEUED || j->paused || steps_put_back(s, j, index))
        return;
    VEC_PUSH(&j->waiting, index);
    /* A batch's order is in its lanes. */
    for (uint32_t *at = &j->waiting.items[j->waiting.n - 1];
         !j->steps && at > j->waiting.items && at[-1] < index; at--) {
        at[0] = at[-1];
        at[-1] = index;
    }
    if (!j->turn.order.class)
        queue_update(s, j);
}

void queue_remove(struct scheduler *s, struct job_entry *j)
{
    j->waiting.n = 0;
    queue_update(s, j);
}

/* A run holds nothing while its results are being stored. */
static void charge(struct scheduler *s, struct tracked_run *r)
{
    struct queue *q = s->queue;
    const struct job *job = &r->job->record.job;
    double weight =
        r->run.weight > 0 ? r->run.weight : (double)demand_counted_cpu(&job->request.demand) / 1000;
    double held = r->run.state == STAGE_ENDED || r->transit.is_over || r->booked ? 0 : weight;
    if (held == r->charged)
        return;
    order_hold(&q->order, job->owner, held - r->charged, s->node->now_ms);
    r->charged = held;
    if (held > 0)
        return;
    order_ended(&q->order, job->owner,
                weight * (double)GREATER(scheduler_wall_ms(s) - r->run.started_wall_ms, 0), s->node->now_ms);
    /* A wake reaches only so many classes, and this one may have been at its quota. */
    struct queue_class *own = map_get(&q->by_key, queue_class_key(job).text);
    if (own)
        order_retry(&q->order, &own->order, s->node->now_ms);
}

void queue_note_change(struct scheduler *s, struct job_entry *j, struct tracked_run *r)
{
    if (r) {
        j->turn.any_smaller |= r->run.cpu_asked > 0;
        charge(s, r);
    }
    queue_update(s, j);
}

/* The context of a task that waits out the pause before a retry. */
struct retry {
    struct job_entry *job;
    uint32_t index;
};

static void retry_now(struct task *t)
{
    const struct retry *retry = t->context;
    queue_add(t->scheduler, retry->job, retry->index);
    retry->job->holders--;
    task_destroy(t);
}

void queue_add_later(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    /* Rounds in which nothing ran have no limit, so they must slow down. */
    uint32_t round = progress_round(&j->tasks[index]).runs[0]->run.round;
    int64_t pause_ms = LESSER(RETRY_AFTER_MS << LESSER(round / QUICK_ROUNDS, 10), LONGEST_RETRY_MS);
    struct task *t = task_create(s, &j->record.user);
    t->context = alloc_copy(&(struct retry){j, index}, sizeof(struct retry));
    j->holders++;
    task_pause(t, pause_ms, retry_now);
}

void queue_wake(struct scheduler *s)
{
    struct queue *q = s->queue;
    q->wakes++;
    q->due_ms = 0;
    q->wake_ms = NEVER;
    q->known.n = 0;
    order_wake(&q->order, s->node->now_ms);
}

struct queue *queue_create(void)
{
    return alloc_copy(&(struct queue){.window = 1, .wake_ms = NEVER}, sizeof(struct queue));
}

void queue_destroy(struct queue *q)
{
    size_t cursor = 0;
    for (struct queue_class *qc; (qc = map_next(&q->by_key, &cursor));)
        free_class(q, qc);
    map_free(&q->by_key);
    order_free(&q->order);
    VEC_FREE(&q->known);
    free(q);
}
