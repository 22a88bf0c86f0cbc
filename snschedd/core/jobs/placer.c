#include "snschedd/core/jobs/placer.h"

#include <inttypes.h>

#include "common/model/indexes.h"
#include "common/model/reasons.h"
#include "snschedd/core/jobs/order.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/jobs/waiters.h"
#include "snschedd/core/leases/lease.h"
#include "snschedd/core/task/ask.h"

#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS (5 * SECOND_MS)

enum { WINDOW_MAX = 16, REFUSAL_GAP_MS = 4, REFUSAL_BURST = 64 };

/* One search for a lease, for one task of a job. */
struct attempt {
    struct job_entry *job;
    uint32_t index;
    struct queue_class *queue_class; /* NULL for a job that does not wait. */
    uint64_t endings;                /* The queue's count when the search began. */
};

static void give_back(struct scheduler *s, const struct task *granted, const struct answer *a)
{
    struct task *t = task_create(s, &granted->user);
    task_round(t, NULL, task_destroy);
    for (size_t i = 0; i < a->placement.n_places; i++)
        task_ask_host(t, &a->placement.places[i],
                      (struct query){.op = OP_RELEASE, .ticket = &granted->ticket}, 0);
    task_wait(t);
}

static void take_lease(struct scheduler *s, const struct task *t, const struct answer *a)
{
    const struct attempt *attempt = t->context;
    struct job_entry *j = attempt->job;
    struct round last = progress_round(&j->tasks[attempt->index]);
    struct run run = {.index = job_index(&j->record.job, attempt->index),
                      .round = last.n ? last.runs[0]->run.round + 1 : 0,
                      .ticket = t->ticket,
                      .implementation = t->request.demand.implementation,
                      .source = {job_table_own_source(s), j->record.job.first_index, j->record.job.array},
                      .started_wall_ms = scheduler_wall_ms(s),
                      .files.output_stored = true};
    TEXT_COPY(run.job, j->record.job.id);
    if (!j->transaction)
        job_table_save(s, j);
    for (; run.rank < a->placement.n_places; run.rank++) {
        run.place = a->placement.places[run.rank];
        struct tracked_run *r = job_table_add_run(j, &run);
        r->heard_ms = s->node->now_ms;
        r->ends_ms = s->node->now_ms +
                     LESSER(t->request.demand.duration_ms, a->leases.rows[run.rank].demand.duration_ms);
        VEC_PUSH(&s->jobs->unstarted, (struct unstarted){r, job_table_save_run(s, r)});
        j->holders++;
        job_table_note_change(s, j, r);
    }
    progress_judge(j, attempt->index);
}

/* Closes the jobs that have waited too long, and returns when the next will have. A job's wait counts only
 * while none of its tasks runs. */
static int64_t end_waits(struct scheduler *s, struct queue_class *qc)
{
    int64_t next_ms = NEVER;
    for (size_t i = qc->jobs.n; i-- > 0;) {
        struct job_entry *j = qc->jobs.items[i];
        int64_t left_ms = j->waits_from_ms + j->record.job.wait_ms - s->node->now_ms;
        /* A scheduler that has just restarted has yet to hear of the sites. */
        bool blind = j->restored && !table_is_warm(s);
        if (j->tally[JOB_RUNNING] || j->placing || blind)
            continue;
        if (left_ms > 0)
            next_ms = LESSER(next_ms, s->node->now_ms + left_ms);
        else
            job_table_close(s, j, ending_of(CAUSE_WAIT_OVER, "%s", qc->why), false);
    }
    return next_ms;
}

static void take_refusal(struct scheduler *s, const struct task *t, const struct answer *a)
{
    const struct attempt *attempt = t->context;
    struct job_entry *j = attempt->job;
    struct queue_class *qc = attempt->queue_class;
    int64_t pause_ms = LESSER((int64_t)FIRST_PAUSE_MS << LESSER(qc->refusals, 8), LONGEST_PAUSE_MS);
    bool woken = attempt->endings != s->queue->endings;
    refusal_describe(a, qc->why);
    if (j->hooks)
        j->hooks->refused(s, j->controller, qc->why);
    qc->window = 1;
    qc->refusals += !woken;
    bucket_take(&s->queue->refusals, s->node->now_ms, REFUSAL_GAP_MS, REFUSAL_BURST);
    queue_add(s, j, attempt->index);
    int64_t wait_over_ms = woken ? 0 : end_waits(s, qc);
    qc->due_ms = LESSER(s->node->now_ms + pause_ms, wait_over_ms);
}

/* A job that its user may know of is closed rather than forgotten. */
static void turn_down(struct scheduler *s, struct job_entry *j, const struct answer *a)
{
    char why[NOTE_SIZE];
    refusal_describe(a, why);
    if (j->accepted)
        job_table_close(s, j, ending_of(CAUSE_WAIT_OVER, "%s", why), false);
    else
        job_waiters_refuse(s, j, *a);
}

static void placed(struct task *t, const struct answer *a)
{
    struct scheduler *s = t->scheduler;
    const struct attempt *attempt = t->context;
    struct job_entry *j = attempt->job;
    struct queue_class *qc = attempt->queue_class;
    bool granted =
        a->outcome == OUTCOME_DONE && a->placement.n_places && a->leases.n_rows == a->placement.n_places;
    j->holders--;
    j->placing--;
    s->queue->placing--;
    s->queue->due_ms = 0;
    if (granted && j->tasks[attempt->index].state == JOB_QUEUED)
        take_lease(s, t, a);
    else if (granted)
        give_back(s, t, a);
    if (qc)
        qc->placing--;
    if (qc && granted) {
        qc->window = j->record.job.checks ? 1 : LESSER(qc->window + 1, WINDOW_MAX);
        qc->refusals = 0;
    } else if (qc && steps_place(j, attempt->index)) {
        j->tasks[attempt->index].left_lane = true;
        queue_add(s, j, attempt->index);
    } else if (qc && j->hooks && j->hooks->widen_search(j->controller)) {
        queue_add(s, j, attempt->index);
    } else if (qc) {
        take_refusal(s, t, a);
    } else if (!granted && !j->record.closed.cause) {
        turn_down(s, j, a);
    }
    for (uint32_t i = job_size(&j->record.job); !qc && granted && i-- > 1;)
        queue_add(s, j, i);
}

static void keep_to_host(struct lease_order *order, const struct place *place)
{
    struct request *r = &order->request;
    if (r->n_labels == LABELS_MAX || (order->site[0] && !text_equal(order->site, place->site)))
        return;
    struct label *labels = arena_array(&order->arena, r->n_labels + 1, sizeof *labels);
    for (size_t i = 0; i < r->n_labels; i++)
        labels[i] = r->labels[i];
    TEXT_COPY(labels[r->n_labels].text, phrase_of("host=%s", place->host).text);
    r->n_labels++;
    r->labels = labels;
    TEXT_COPY(order->site, place->site);
}

/* Every search is under an id that nobody has used, so none has to look for an earlier one. */
static void place(struct scheduler *s, struct job_entry *j, uint32_t index, struct queue_class *qc)
{
    const struct job *job = &j->record.job;
    struct lease_order order = {.user = j->record.user,
                                .request = job->request,
                                .requires = invocation_requirements(&job->invocation),
                                .terse = qc != NULL,
                                .aged_ms = GREATER(scheduler_wall_ms(s) - job->submitted_wall_ms, 0)};
    TEXT_COPY(order.site, job->site);
    TEXT_COPY(order.ticket.owner, job->owner);
    TEXT_COPY(order.ticket.id,
              j->id_is_unused ? job->id
                              : phrase_of("%s.%012" PRIx64, job->id, rng_next(&s->node->rng) >> 16).text);
    j->id_is_unused = false;
    if (steps_place(j, index))
        keep_to_host(&order, steps_place(j, index));
    if (j->hooks)
        j->hooks->narrow_search(j->controller, &order);
    j->holders++;
    j->placing++;
    s->queue->placing++;
    if (qc)
        qc->placing++;
    struct attempt attempt = {j, index, qc, s->queue->endings};
    lease_obtain(s, &order, placed, alloc_copy(&attempt, sizeof attempt));
}

void placer_place_now(struct scheduler *s, struct job_entry *j)
{
    place(s, j, 0, NULL);
}

int64_t placer_run(struct scheduler *s)
{
    struct queue *q = s->queue;
    int64_t now_ms = s->node->now_ms;
    int64_t due_ms = GREATER(q->due_ms, bucket_ready_at(&q->refusals, REFUSAL_GAP_MS, REFUSAL_BURST));
    if (now_ms < due_ms)
        return due_ms;
    queue_drop_empty_classes(q);
    if (s->node->store_failure.text[0])
        return q->due_ms = now_ms + SECOND_MS;
    struct queue_order order = queue_order(q, now_ms);
    q->turn = order.turn;
    q->due_ms = order.due_ms;
    VEC_EACH (each, &order.jobs) {
        struct job_entry *j = *each;
        struct queue_class *qc = j->queue_class;
        uint32_t index = queue_take(j);
        if (j->tasks[index].state == JOB_QUEUED)
            place(s, j, index, qc);
    }
    VEC_FREE(&order.jobs);
    return q->due_ms;
}
