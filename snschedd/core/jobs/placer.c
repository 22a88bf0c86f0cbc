#include "snschedd/core/jobs/placer.h"

#include <inttypes.h>
#include <string.h>

#include "common/model/indexes.h"
#include "common/model/reasons.h"
#include "snschedd/core/jobs/promises.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/refusals.h"
#include "snschedd/core/jobs/reservation.h"
#include "snschedd/core/jobs/standings.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/jobs/waiters.h"
#include "snschedd/core/leases/lease.h"
#include "snschedd/core/task/ask.h"

enum { PLACING_MAX = 64, WINDOW_MAX = 16, REFUSAL_GAP_MS = 4, REFUSAL_BURST = 64 };

/* One search for a lease, for one task of a job. */
struct attempt {
    struct job_entry *job;
    uint32_t index;
    struct order_choice choice; /* It has no class for a job that does not wait. */
    bool books;                 /* It is for a waiting job whose start is still to come. */
    bool leads;                 /* Later jobs wait for its answer. */
    double reckoned;            /* The cores that its owner is taken to hold until that comes. */
    double weight;              /* What the lease counts as on one host, as a site has said; or 0. */
    uint64_t wakes;             /* The queue's count when the search began. */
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
                      .started_wall_ms = scheduler_wall_ms(s) + queue_lead_ms(s, j),
                      .weight = attempt->weight,
                      .files.output_stored = !j->record.job.checks};
    TEXT_COPY(run.job, j->record.job.id);
    if (!j->transaction)
        job_table_save(s, j);
    for (; run.rank < a->placement.n_places; run.rank++) {
        const struct demand *granted = &a->leases.rows[run.rank].demand;
        run.place = a->placement.places[run.rank];
        run.cpu = granted->amounts.of[RESOURCE_CPU];
        run.cpu_asked = granted->cpu_asked;
        struct tracked_run *r = job_table_add_run(j, &run);
        r->heard_ms = s->node->now_ms;
        r->booked = granted->lead_ms;
        r->starts_ms = s->node->now_ms + granted->lead_ms;
        r->ends_ms = r->starts_ms + LESSER(t->request.demand.duration_ms, granted->duration_ms);
        VEC_PUSH(&s->jobs->unstarted, (struct unstarted){r, job_table_save_run(s, r)});
        j->holders++;
        job_table_note_change(s, j, r);
    }
    progress_judge(j, attempt->index);
}

static void take_refusal(struct scheduler *s, const struct attempt *attempt, const struct answer *a)
{
    struct queue *q = s->queue;
    struct job_entry *j = attempt->job;
    struct queue_class *qc = j->queue_class;
    bool woken = attempt->wakes != q->wakes;
    refusals_hear(qc, a);
    if (j->hooks)
        j->hooks->refused(s, j->controller, qc->why);
    qc->window = 1;
    qc->refusals += !woken;
    bucket_take(&q->refusals, s->node->now_ms, REFUSAL_GAP_MS, REFUSAL_BURST);
    refusals_hold_back(s, &attempt->choice);
    if (q->order.blocked == &qc->order && attempt->choice.role == ORDER_FIRST) {
        q->window = 1;
        reservation_want(s, j, attempt->choice.out_of_turn);
    }
    if (woken)
        refusals_outdate(s);
}

static void take_grant(struct scheduler *s, const struct attempt *attempt)
{
    struct queue *q = s->queue;
    struct job_entry *j = attempt->job;
    struct queue_class *qc = j->queue_class;
    if (attempt->leads)
        q->window = LESSER(q->window + 1, PLACING_MAX);
    promises_note_start(s, j);
    order_started(&q->order, &attempt->choice, s->node->now_ms);
    order_retry(&q->order, &qc->order, s->node->now_ms);
    /* What came free for it may do for others too. */
    if (qc->why[0])
        refusals_outdate(s);
    qc->window = j->record.job.checks ? 1 : LESSER(qc->window + 1, WINDOW_MAX);
    qc->refusals = 0;
    qc->why[0] = '\0';
    /* Its next task has not waited long. */
    order_remove(&q->order, &j->turn.order, s->node->now_ms);
    j->turn.order.since_ms = s->node->now_ms;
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

/* The tasks of a batch without a plan wait in order of length, with the longest next. */
static bool has_shorter(const struct job_entry *j, uint32_t index)
{
    return j->record.job.queue.longest_work_ms && j->waiting.n &&
           2 * steps_work_ms(j, j->waiting.items[0]) < steps_work_ms(j, index);
}

/* Moves the task that is next to the far end. */
static void move_to_back(struct job_entry *j)
{
    uint32_t next = j->waiting.n ? j->waiting.items[j->waiting.n - 1] : 0;
    if (j->waiting.n < 2)
        return;
    memmove(j->waiting.items + 1, j->waiting.items, (j->waiting.n - 1) * sizeof next);
    j->waiting.items[0] = next;
}

/* Returns whether the class was refused, and not only one host of the task's. */
static bool put_back(struct scheduler *s, const struct attempt *attempt, const struct answer *a)
{
    struct job_entry *j = attempt->job;
    bool narrow = steps_place(j, attempt->index) || (j->hooks && j->hooks->widen_search(j->controller));
    j->tasks[attempt->index].left_lane |= narrow;
    queue_add(s, j, attempt->index);
    if (j->turn.fills)
        move_to_back(j);
    j->turn.fills = !j->turn.fills && has_shorter(j, attempt->index);
    narrow |= j->turn.fills;
    if (narrow)
        order_retry(&s->queue->order, attempt->choice.class, s->node->now_ms);
    else
        take_refusal(s, attempt, a);
    return !narrow;
}

static void note_booking(struct scheduler *s, const struct attempt *attempt, const struct answer *refusal)
{
    struct job_turn *turn = &attempt->job->turn;
    char why[NOTE_SIZE];
    free(turn->unbooked);
    turn->unbooked = NULL;
    turn->booking_refused = refusal;
    if (!refusal)
        return;
    refusal_describe(refusal, why);
    turn->unbooked = alloc_string(why);
    queue_add(s, attempt->job, attempt->index);
}

/* The search counts as the job's until the end, which keeps the job's class. */
static void placed(struct task *t, const struct answer *a)
{
    struct scheduler *s = t->scheduler;
    struct queue *q = s->queue;
    const struct attempt *attempt = t->context;
    struct job_entry *j = attempt->job;
    struct queue_class *qc = (struct queue_class *)attempt->choice.class;
    bool granted =
        a->outcome == OUTCOME_DONE && a->placement.n_places && a->leases.n_rows == a->placement.n_places;
    q->placing--;
    q->leading -= attempt->leads;
    q->due_ms = 0;
    if (attempt->reckoned > 0)
        order_hold(&q->order, j->record.job.owner, -attempt->reckoned, s->node->now_ms);
    if (granted && j->tasks[attempt->index].state == JOB_QUEUED)
        take_lease(s, t, a);
    else if (granted)
        give_back(s, t, a);
    bool refused = qc && !granted && put_back(s, attempt, a);
    if (qc && granted)
        take_grant(s, attempt);
    bool is_first = !qc && !attempt->books;
    if (attempt->books)
        note_booking(s, attempt, granted ? NULL : a);
    if (is_first && !granted && !j->record.closed.cause)
        turn_down(s, j, a);
    for (uint32_t i = job_size(&j->record.job); is_first && granted && i-- > 1;)
        queue_add(s, j, i);
    if (qc)
        qc->placing--;
    j->holders--;
    j->placing--;
    if (refused && attempt->wakes == q->wakes && j->waiting.n)
        refusals_end_waits(s, j);
    else
        queue_update(s, j);
}

static void hear_terms(struct task *t, const char *site, const struct share_terms *terms, bool granted)
{
    struct attempt *attempt = t->context;
    standings_hear(t->scheduler, t->ticket.owner, site, terms);
    if (granted)
        attempt->weight = terms->cores;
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
static void place(struct scheduler *s, struct attempt attempt)
{
    struct job_entry *j = attempt.job;
    const struct job *job = &j->record.job;
    uint32_t index = attempt.index;
    bool waits = attempt.choice.class,
         unbound = waits && (attempt.choice.role == ORDER_FIRST || attempt.choice.overtakes);
    /* A job that may not wait needs no idle core for one task at a time, as its first did not. */
    bool queued = waits && !job->checks && (job->wait_ms || j->tally[JOB_RUNNING] || j->placing);
    struct lease_order order = {.user = j->record.user,
                                .request =
                                    job_first_request(job, job->queue.work_ms ? steps_work_ms(j, index) : 0),
                                .requires = invocation_requirements(&job->invocation),
                                .terse = waits || attempt.books,
                                .terms = {.queued = queued,
                                          .trims = !job->checks && !job->request.timing.deadline_ms,
                                          .reserved = unbound ? reservation_id(s) : 0},
                                .hear_terms = hear_terms,
                                .aged_ms = GREATER(scheduler_wall_ms(s) - job->submitted_wall_ms, 0)};
    order.request.demand.lead_ms = queue_lead_ms(s, j);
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
    attempt.wakes = s->queue->wakes;
    lease_obtain(s, &order, placed, alloc_copy(&attempt, sizeof attempt));
}

void placer_place_now(struct scheduler *s, struct job_entry *j)
{
    place(s, (struct attempt){.job = j});
}

void placer_book(struct scheduler *s, struct job_entry *j)
{
    uint32_t index = j->waiting.items[--j->waiting.n];
    if (j->tasks[index].state == JOB_QUEUED)
        place(s, (struct attempt){.job = j, .index = index, .books = true});
    queue_update(s, j);
}

/* A class that was blocked is likely to be so still, and has its reservation, so others need not wait for its
 * answer. Any other that has not been refused is likely to start, so its owner is charged meanwhile. */
static void try_choice(struct scheduler *s, const struct order_choice *choice)
{
    struct queue *q = s->queue;
    struct job_entry *j = queue_job_of(choice->job);
    struct queue_class *qc = j->queue_class;
    size_t at = j->turn.fills ? 0 : j->waiting.n - 1;
    struct attempt attempt = {.job = j, .index = j->waiting.items[at], .choice = *choice};
    VEC_REMOVE(&j->waiting, at);
    if (j->tasks[attempt.index].state == JOB_QUEUED) {
        bool again = q->order.blocked == choice->class;
        attempt.leads = choice->role == ORDER_FIRST && !again;
        attempt.reckoned = qc->refusals ? 0 : qc->order.cores;
        q->leading += attempt.leads;
        q->led_ms = attempt.leads ? s->node->now_ms : q->led_ms;
        qc->placing++;
        qc->asked_ms = s->node->now_ms;
        if (again)
            refusals_hold_back(s, choice);
        if (attempt.reckoned > 0)
            order_hold(&q->order, qc->owner, attempt.reckoned, s->node->now_ms);
        place(s, attempt);
    }
    queue_update(s, j);
}

/* Searches that ran side by side would race for the same room, so a job waits for the answers to those before
 * it, unless they have lately been granted. */
static int64_t held_until_ms(const struct scheduler *s, const struct order_choice *choice)
{
    const struct queue *q = s->queue;
    const struct queue_class *qc = (const struct queue_class *)choice->class;
    bool first = choice->role == ORDER_FIRST;
    int64_t until_ms = first ? 0 : reservation_settles_ms(s);
    if (q->leading >= (first ? q->window : 1))
        until_ms = GREATER(until_ms, q->led_ms + QUEUE_PATIENCE_MS);
    return qc->placing >= qc->window ? GREATER(until_ms, qc->asked_ms + QUEUE_PATIENCE_MS) : until_ms;
}

static int64_t take_turns(struct scheduler *s)
{
    struct queue *q = s->queue;
    int64_t now_ms = s->node->now_ms;
    for (struct order_choice choice; q->placing < PLACING_MAX;) {
        if (!(choice = order_next(&q->order, now_ms)).job)
            return order_due_ms(&q->order);
        const struct order_choice in_turn = choice;
        choice = promises_guard(s, choice);
        const struct queue_class *qc = (const struct queue_class *)choice.class;
        int64_t until_ms = held_until_ms(s, &choice);
        if (now_ms < until_ms)
            return until_ms;
        bool displaced = choice.job != in_turn.job;
        if (displaced && qc->placing >= qc->window)
            return now_ms + QUEUE_PATIENCE_MS;
        if (displaced && now_ms < queue_pause_end_ms(qc))
            order_set_aside(&q->order, in_turn.class, queue_pause_end_ms(qc), now_ms);
        else if (qc->placing >= qc->window && q->order.blocked == choice.class)
            order_refused(&q->order, &choice, now_ms + queue_retry_ms(s), now_ms);
        else if (qc->placing >= qc->window)
            order_set_aside(&q->order, choice.class, now_ms + queue_retry_ms(s), now_ms);
        else if (!refusals_skip(s, &choice))
            try_choice(s, &choice);
    }
    return NEVER;
}

int64_t placer_run(struct scheduler *s)
{
    struct queue *q = s->queue;
    int64_t now_ms = s->node->now_ms;
    if (now_ms >= q->wake_ms)
        queue_wake(s);
    int64_t due_ms = GREATER(q->due_ms, bucket_ready_at(&q->refusals, REFUSAL_GAP_MS, REFUSAL_BURST));
    if (now_ms >= due_ms) {
        q->due_ms = due_ms = s->node->store_failure.text[0] ? now_ms + SECOND_MS : take_turns(s);
        if (!q->order.blocked && !q->leading)
            reservation_give_up(s);
    }
    return LESSER(due_ms, q->wake_ms);
}
