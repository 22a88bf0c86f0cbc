#include "snschedd/core/jobs/outlook.h"

#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/task/ask.h"

#define FRESH_MS (10 * MINUTE_MS)
/* A new promise rests on what hosts say now. This spares them the second question of one command. */
#define VERY_FRESH_MS (2 * SECOND_MS)
#define KEEP_MS (3 * FRESH_MS)
#define ASKING_MS (10 * SECOND_MS)

enum { UNPROMISED_MAX = 16 };

struct outlook_search {
    struct work work;
    struct task *task;
    step_fn *then;
    struct store_key key;
    struct arena arena;
    struct job job;
    struct request request;
    struct usable_sum sum;
    struct pool_forecast forecast;
    bool heard;
};

static struct outlook_entry *entry_of(const struct scheduler *s, struct store_key key)
{
    VEC_EACH (e, &s->queue->outlooks.entries)
        if (text_equal((*e)->key.text, key.text))
            return *e;
    return NULL;
}

static void forget_unwanted(struct scheduler *s)
{
    struct outlooks *all = &s->queue->outlooks;
    for (size_t i = all->entries.n; i-- > 0;) {
        if (s->node->now_ms - all->entries.items[i]->wanted_ms > KEEP_MS) {
            free(all->entries.items[i]);
            VEC_REMOVE(&all->entries, i);
        }
    }
}

static struct outlook_entry *open_entry(struct scheduler *s, struct store_key key)
{
    struct outlook_entry *e = entry_of(s, key);
    if (!e) {
        e = alloc_copy(&(struct outlook_entry){.key = key}, sizeof *e);
        VEC_PUSH(&s->queue->outlooks.entries, e);
    }
    e->wanted_ms = s->node->now_ms;
    return e;
}

const struct outlook_entry *outlook_find(const struct scheduler *s, const struct job *job)
{
    const struct outlook_entry *e = s->queue->outlooks.entries.n ? entry_of(s, queue_class_key(job)) : NULL;
    return e && e->made_ms && s->node->now_ms - e->made_ms < KEEP_MS ? e : NULL;
}

static void forecast(struct work *work)
{
    struct outlook_search *o = (struct outlook_search *)work;
    struct usable pool = usable_sum_view(&o->sum);
    usable_forecast(&pool, &o->forecast);
}

static void keep(struct work *work)
{
    struct outlook_search *o = (struct outlook_search *)work;
    struct scheduler *s = o->task->scheduler;
    struct outlook_entry *e = open_entry(s, o->key);
    e->busy = false;
    /* Where no gateway answers, the last forecast is better than none. */
    if (o->heard) {
        e->made_ms = GREATER(s->node->now_ms, 1);
        e->forecast = o->forecast;
        s->queue->changes++;
    }
    o->task->unreachable.n = 0;
    o->then(o->task);
}

static void conclude(struct task *t)
{
    node_work(t->scheduler->node, &t->outlook->work);
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    t->outlook->heard |= a != NULL;
    if (a && a->queue.usable)
        usable_sum_add(&t->outlook->sum, a->queue.usable);
}

static void ask(struct task *t)
{
    const struct outlook_search *o = t->outlook;
    struct query q = {.op = OP_USABLE, .request = &o->request, .ticket = &t->ticket};
    q.usable = (struct usable_query){job_table_own_source(t->scheduler),
                                     o->job.queue.work_ms ? job_run_ms(&o->job, o->job.queue.work_ms)
                                                          : o->request.demand.duration_ms};
    task_target_discovered(t, o->job.site);
    task_round(t, hear, conclude);
    VEC_EACH (target, &t->targets)
        task_ask(t, &target->gateway, q, t->q ? task_time_left(t) * 2 / 3 : ASKING_MS, 0);
    task_wait(t);
}

static void clear(struct task *t)
{
    arena_free(&t->outlook->arena);
}

static void search(struct task *t, const struct job *job, step_fn *then)
{
    struct outlook_search *o = t->outlook = task_attach(t, sizeof *o, clear);
    *o = (struct outlook_search){
        .work = {forecast, keep}, .task = t, .then = then, .key = queue_class_key(job)};
    o->job = job_copy(job, &o->arena);
    struct request first = job_first_request(&o->job, job->queue.work_ms);
    o->request = request_implemented(&first, 0);
    open_entry(t->scheduler, o->key)->busy = true;
    task_discover(t, o->job.site, false, ask);
}

void outlook_want(struct scheduler *s, const struct job_entry *j)
{
    const struct job *job = &j->record.job;
    struct store_key key = queue_class_key(job);
    forget_unwanted(s);
    if (!job->queue.by_ms && s->queue->outlooks.entries.n >= UNPROMISED_MAX && !entry_of(s, key))
        return;
    const struct outlook_entry *e = open_entry(s, key);
    if (e->busy || (e->made_ms && s->node->now_ms - e->made_ms < FRESH_MS))
        return;
    struct task *t = task_create(s, &j->record.user);
    TEXT_COPY(t->ticket.id, job->id);
    TEXT_COPY(t->ticket.owner, job->owner);
    search(t, job, task_destroy);
}

void outlook_await(struct task *t, const struct job *job, step_fn *then)
{
    const struct outlook_entry *e = outlook_find(t->scheduler, job);
    bool is_fresh = e && t->scheduler->node->now_ms - e->made_ms < VERY_FRESH_MS;
    forget_unwanted(t->scheduler);
    if (is_fresh)
        then(t);
    else
        search(t, job, then);
}

void outlooks_free(struct outlooks *all)
{
    VEC_EACH (e, &all->entries)
        free(*e);
    VEC_FREE(&all->entries);
}
