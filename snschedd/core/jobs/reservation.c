#include "snschedd/core/jobs/reservation.h"

#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/task/ask.h"

/* If the room was that of a run of its own, the news of that run comes a moment later, and changes the order.
 */
#define OWN_NEWS_MS 100

enum { AWAITED_MAX = 8 };

struct found_opening {
    struct opening opening;
    struct identity gateway;
};

struct reservation {
    uint64_t id;
    struct job_entry *job; /* It is a holder. NULL while nothing is wanted. */
    int64_t since_ms;
    bool insists;
    bool busy, again; /* Hosts are being asked; and what is wanted has changed since. */
    bool called;      /* A gateway has said that room came free, and so is no longer waiting. */
    int64_t settles_ms, made_ms;

    struct queue_need need; /* For which `openings` were found, the best first. */
    int64_t found_ms;
    VEC(struct found_opening) openings;
    VEC(struct place) kept, asked; /* The hosts that keep room, and those that may. */
    VEC(struct identity) gateways; /* Those that are to say when room comes free. */
};

/* The context of a task that speaks for a job, and holds it. */
struct job_call {
    struct job_entry *job;
    int64_t wait_ms;
};

static void begin(struct scheduler *s);

static int64_t lifetime_ms(const struct scheduler *s)
{
    return 3 * queue_retry_ms(s);
}

static struct task *task_for(struct scheduler *s, struct job_entry *j, int64_t wait_ms)
{
    struct task *t = task_create(s, &j->record.user);
    t->context = alloc_copy(&(struct job_call){j, wait_ms}, sizeof(struct job_call));
    struct request first = job_first_request(&j->record.job, j->record.job.queue.work_ms);
    t->request = request_implemented(&first, 0);
    TEXT_COPY(t->ticket.id, j->record.job.id);
    TEXT_COPY(t->ticket.owner, j->record.job.owner);
    j->holders++;
    return t;
}

static struct job_entry *job_of(const struct task *t)
{
    return ((const struct job_call *)t->context)->job;
}

static void end_task(struct task *t)
{
    job_of(t)->holders--;
    task_destroy(t);
}

/* Sites beyond the table are looked for only if the job names one. */
static void find_gateways(struct task *t, step_fn *then)
{
    const char *site = job_of(t)->record.job.site;
    task_target(t, site);
    if (site[0] && !t->targets.n)
        task_discover(t, site, false, then);
    else
        then(t);
}

static struct reservation_terms terms_of(const struct scheduler *s, int64_t starts_in_ms, int64_t lasts_ms)
{
    const struct reservation *r = s->queue->reservation;
    return (struct reservation_terms){r->id,
                                      GREATER(scheduler_wall_ms(s) - (s->node->now_ms - r->since_ms), 0),
                                      starts_in_ms, lasts_ms, r->insists};
}

static void hear_call(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct queue *q = t->scheduler->queue;
    if (!a || a->outcome != OUTCOME_DONE)
        return;
    q->reservation->called = true;
    q->wake_ms = LESSER(q->wake_ms, t->scheduler->node->now_ms + OWN_NEWS_MS);
}

static bool is_awaited(const struct reservation *r, const struct identity *gateway)
{
    VEC_EACH (each, &r->gateways)
        if (identity_equal(each, gateway))
            return true;
    return false;
}

/* Each replaces the one before it, and a wait of 0 leaves none. */
static void send_awaits(struct task *t)
{
    struct query q = {.op = OP_AWAIT,
                      .ticket = &t->ticket,
                      .request = &t->request,
                      .await.wait_ms = ((const struct job_call *)t->context)->wait_ms};
    task_target_discovered(t, job_of(t)->record.job.site);
    task_round(t, hear_call, end_task);
    VEC_EACH (target, &t->targets)
        if (is_awaited(t->scheduler->queue->reservation, &target->gateway))
            task_ask(t, &target->gateway, q, task_patience(t), 0);
    task_wait(t);
}

static void ask_host(struct task *t, const struct place *place, struct reservation_terms terms, size_t index)
{
    struct query q = {
        .op = OP_RESERVE, .ticket = &t->ticket, .request = &t->request, .reserve.reservation = &terms};
    task_ask_host(t, place, q, index);
}

static void hear_host(struct task *t, size_t index, const struct answer *a)
{
    struct reservation *r = t->scheduler->queue->reservation;
    if (index < t->places.n && a && a->outcome == OUTCOME_DONE)
        VEC_PUSH(&r->kept, t->places.items[index]);
}

static void conclude(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct reservation *r = s->queue->reservation;
    end_task(t);
    r->busy = false;
    s->queue->due_ms = 0;
    if (r->again)
        begin(s);
    else
        r->settles_ms = 0;
}

static bool is_chosen(const struct task *t, const struct place *place)
{
    VEC_EACH (each, &t->places)
        if (place_equal(each, place))
            return true;
    return false;
}

/* Reserves the task's places, and takes back the rest. */
static void tell_hosts(struct task *t, int64_t starts_in_ms)
{
    struct reservation *r = t->scheduler->queue->reservation;
    task_round(t, hear_host, conclude);
    VEC_EACH (place, &r->asked)
        if (!is_chosen(t, place))
            ask_host(t, place, terms_of(t->scheduler, 0, 0), SIZE_MAX);
    r->asked.n = r->kept.n = 0;
    for (size_t i = 0; i < t->places.n; i++) {
        VEC_PUSH(&r->asked, t->places.items[i]);
        ask_host(t, &t->places.items[i], terms_of(t->scheduler, starts_in_ms, lifetime_ms(t->scheduler)), i);
    }
    task_wait(t);
}

/* Without an ending that could help the job, it must not keep the next from being first. */
static void set_aside(struct scheduler *s, struct queue_class *qc)
{
    struct queue_order *order = &s->queue->order;
    qc->unreservable_until_ms = s->node->now_ms + 2 * queue_retry_ms(s);
    if (order->blocked == &qc->order)
        order_set_aside(order, &qc->order, qc->order.refused_until_ms, s->node->now_ms);
}

static void reserve(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct reservation *r = s->queue->reservation;
    struct job_entry *j = job_of(t);
    int64_t starts_in_ms = 0;
    bool possible = r->openings.n >= t->request.count;
    if (!possible && j->queue_class)
        set_aside(s, j->queue_class);
    r->gateways.n = 0;
    for (size_t i = 0; possible && i < r->openings.n; i++) {
        const struct found_opening *found = &r->openings.items[i];
        if (r->gateways.n < AWAITED_MAX && !is_awaited(r, &found->gateway))
            VEC_PUSH(&r->gateways, found->gateway);
        if (!found->opening.taken && t->places.n < t->request.count) {
            VEC_PUSH(&t->places, found->opening.place);
            starts_in_ms = GREATER(starts_in_ms, found->opening.starts_in_ms);
        }
    }
    if (t->places.n < t->request.count)
        t->places.n = 0;
    r->called = false;
    if (r->gateways.n)
        find_gateways(task_for(s, j, lifetime_ms(s)), send_awaits);
    tell_hosts(t, t->request.count > 1 ? starts_in_ms : 0);
}

/* A host that keeps room already has been emptying, so another must be much sooner to take its place. */
static int best_first(const void *left, const void *right)
{
    const struct opening *a = left, *b = right;
    int64_t first = a->ours ? a->starts_in_ms / 2 : a->starts_in_ms,
            second = b->ours ? b->starts_in_ms / 2 : b->starts_in_ms;
    if (first != second)
        return COMPARE(first, second);
    return a->ours != b->ours ? COMPARE(b->ours, a->ours)
                              : text_compare_natural(a->place.host, b->place.host);
}

static void choose(struct task *t)
{
    VEC_SORT(&t->scheduler->queue->reservation->openings, best_first);
    reserve(t);
}

static void hear_openings(struct task *t, size_t index, const struct answer *a)
{
    const struct identity *gateway = &t->targets.items[index].gateway;
    for (size_t i = 0; a && i < a->queue.n_openings; i++)
        if (text_equal(a->queue.openings[i].place.site, gateway->site))
            VEC_PUSH(&t->scheduler->queue->reservation->openings,
                     (struct found_opening){a->queue.openings[i], *gateway});
    struct queue_class *qc = job_of(t)->queue_class;
    if (qc && a && a->queue.share_terms && a->queue.share_terms->cores > 0)
        qc->order.cores = a->queue.share_terms->cores * t->request.count;
}

static void ask_when(struct task *t)
{
    struct reservation_terms terms = terms_of(t->scheduler, 0, lifetime_ms(t->scheduler));
    struct query q = {.op = OP_WHEN, .request = &t->request, .reserve.reservation = &terms};
    task_target_discovered(t, job_of(t)->record.job.site);
    task_round(t, hear_openings, choose);
    for (size_t i = 0; i < t->targets.n; i++)
        task_ask(t, &t->targets.items[i].gateway, q, task_patience(t), i);
    task_wait(t);
}

static void take_back(struct scheduler *s)
{
    struct reservation *r = s->queue->reservation;
    struct job_entry *j = r->job;
    r->job = NULL;
    j->holders--;
    if (r->gateways.n)
        find_gateways(task_for(s, j, 0), send_awaits);
    tell_hosts(task_for(s, j, 0), 0);
}

/* A full queue has a new first job after each start, and most are like the last. */
static void begin(struct scheduler *s)
{
    struct reservation *r = s->queue->reservation;
    const struct queue_class *qc = r->job->queue_class;
    int64_t now_ms = s->node->now_ms;
    r->busy = true;
    r->again = false;
    r->made_ms = now_ms;
    if (!qc) {
        take_back(s);
        return;
    }
    struct task *t = task_for(s, r->job, 0);
    if (r->openings.n && qc->need.count == 1 && !qc->personal &&
        now_ms - r->found_ms < queue_retry_ms(s) - SECOND_MS && queue_need_within(&r->need, &qc->need) &&
        queue_need_within(&qc->need, &r->need)) {
        reserve(t);
        return;
    }
    r->openings.n = 0;
    r->need = qc->need;
    r->found_ms = now_ms;
    find_gateways(t, ask_when);
}

void reservation_want(struct scheduler *s, struct job_entry *j, bool insists)
{
    struct reservation *r = s->queue->reservation;
    bool same = r->job == j && r->since_ms == j->turn.order.since_ms;
    if (same && !r->called && s->node->now_ms - r->made_ms < queue_retry_ms(s) - SECOND_MS)
        return;
    if (r->job)
        r->job->holders--;
    j->holders++;
    r->job = j;
    r->since_ms = j->turn.order.since_ms;
    r->insists = insists;
    if (!same)
        r->settles_ms = s->node->now_ms + QUEUE_PATIENCE_MS;
    r->again = true;
    if (!r->busy)
        begin(s);
}

void reservation_give_up(struct scheduler *s)
{
    struct reservation *r = s->queue->reservation;
    if (!r->job || r->busy)
        return;
    r->busy = true;
    take_back(s);
}

uint64_t reservation_id(struct scheduler *s)
{
    struct reservation *r = s->queue->reservation;
    if (!r->id)
        r->id = rng_next(&s->node->rng) | 1;
    return r->id;
}

int64_t reservation_settles_ms(const struct scheduler *s)
{
    return s->queue->reservation->settles_ms;
}

uint32_t reservation_hosts(const struct scheduler *s, const struct job_entry *j)
{
    const struct reservation *r = s->queue->reservation;
    return r->job == j ? (uint32_t)r->kept.n : 0;
}

const struct job_entry *reservation_opens(const struct scheduler *s, int64_t *in_ms)
{
    const struct reservation *r = s->queue->reservation;
    if (!r->job || r->openings.n < r->job->record.job.request.count)
        return NULL;
    int64_t then_ms = r->openings.items[r->job->record.job.request.count - 1].opening.starts_in_ms;
    *in_ms = GREATER(then_ms - (s->node->now_ms - r->found_ms), 0);
    return r->job;
}

struct reservation *reservation_create(void)
{
    return alloc_array(1, sizeof(struct reservation));
}

void reservation_destroy(struct reservation *r)
{
    VEC_FREE(&r->openings);
    VEC_FREE(&r->kept);
    VEC_FREE(&r->asked);
    VEC_FREE(&r->gateways);
    free(r);
}
