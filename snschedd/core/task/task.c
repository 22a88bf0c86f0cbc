#include "snschedd/core/task/task.h"

#define DEFAULT_BUDGET_MS (10 * SECOND_MS)
#define LONGEST_BUDGET_MS (10 * MINUTE_MS)
#define PATIENCE_MS (3 * SECOND_MS)

struct task_part {
    void *data;
    step_fn *clear;
};

struct task *task_create(struct scheduler *s, const struct identity *user)
{
    struct task *t = alloc_array(1, sizeof *t);
    t->scheduler = s;
    t->user = *user;
    t->started_ms = s->node->now_ms;
    t->slot = s->tasks.n;
    VEC_PUSH(&s->tasks, t);
    return t;
}

void task_set_query(struct task *t, const struct query *q, reply_fn *reply)
{
    t->q = q;
    t->reply = reply;
    t->deadline_ms =
        t->started_ms + (q->budget_ms ? LESSER(q->budget_ms, LONGEST_BUDGET_MS) : DEFAULT_BUDGET_MS);
}

void *task_attach(struct task *t, size_t size, step_fn *clear)
{
    struct task_part part = {alloc_array(1, size), clear};
    VEC_PUSH(&t->parts, part);
    return part.data;
}

void task_destroy(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct task *last = s->tasks.items[--s->tasks.n];
    s->tasks.items[last->slot = t->slot] = last;
    VEC_EACH (part, &t->parts) {
        part->clear(t);
        free(part->data);
    }
    packet_drop(t->packet);
    free(t->context);
    VEC_FREE(&t->parts);
    VEC_FREE(&t->targets);
    VEC_FREE(&t->unreachable);
    VEC_FREE(&t->places);
    free(t);
}

static int by_name(const void *left, const void *right)
{
    return text_compare_natural(((const struct name *)left)->text, ((const struct name *)right)->text);
}

void task_reply(struct task *t, struct answer a)
{
    reply_fn *reply = t->reply;
    if (!reply)
        return;
    VEC_SORT(&t->unreachable, by_name);
    a.unreachable = t->unreachable.items;
    a.placement.implementation = t->request.demand.implementation;
    a.n_unreachable = a.more ? 0 : LESSER(t->unreachable.n, ROWS_MAX);
    if (!a.more)
        t->reply = NULL;
    reply(t, &a);
}

void task_finish(struct task *t, struct answer a)
{
    task_reply(t, a);
    task_destroy(t);
}

int64_t task_time_left(const struct task *t)
{
    return t->reply ? GREATER(t->deadline_ms - t->scheduler->node->now_ms, 0) : 0;
}

int64_t task_patience(const struct task *t)
{
    if (!t->reply)
        return t->patience_ms ? t->patience_ms : PATIENCE_MS;
    int64_t budget_ms = t->q->budget_ms ? t->q->budget_ms : DEFAULT_BUDGET_MS;
    return GREATER(LESSER(LESSER(budget_ms / 4, PATIENCE_MS), task_time_left(t)), SECOND_MS / 4);
}

void task_round(struct task *t, hear_fn *hear, step_fn *then)
{
    t->hear = hear;
    t->then = then;
}

void task_take_answer(void *context, size_t index, struct packet *packet)
{
    struct task *t = context;
    const struct answer *a = packet ? packet->m.answer : NULL;
    if (t->hear)
        t->hear(t, index, a);
    if (!(a && a->more) && --t->waiting == 0)
        t->then(t);
}

void task_pause(struct task *t, int64_t delay_ms, step_fn *then)
{
    t->has_leads &= !delay_ms; /* The pause may be for a route that failed, so leads are fetched anew. */
    task_round(t, NULL, then);
    t->waiting = 1;
    t->pause = node_after(t->scheduler->node, delay_ms, task_take_answer, t);
}

void task_wake(struct task *t)
{
    if (t->pause)
        node_hasten(t->scheduler->node, t->pause);
}

struct stored_wait {
    struct task *task;
    uint64_t transaction;
};

void task_await_stored(struct task *t, uint64_t transaction, step_fn *then)
{
    task_round(t, NULL, then);
    if (transaction <= t->scheduler->node->journal.stored)
        task_pause(t, 0, then);
    else
        VEC_PUSH(&t->scheduler->stored_waits, (struct stored_wait){t, transaction});
}

void tasks_stored(struct scheduler *s)
{
    size_t kept = 0;
    VEC_EACH (wait, &s->stored_waits) {
        if (wait->transaction <= s->node->journal.stored)
            task_pause(wait->task, 0, wait->task->then);
        else
            s->stored_waits.items[kept++] = *wait;
    }
    s->stored_waits.n = kept;
}

void task_wait(struct task *t)
{
    if (!t->waiting)
        task_pause(t, 0, t->then);
}

void task_note_unreachable(struct task *t, const char *site)
{
    struct name name;
    TEXT_COPY(name.text, site);
    if (!names_have(t->unreachable.items, t->unreachable.n, site))
        VEC_PUSH(&t->unreachable, name);
}

void task_note_trouble(struct task *t, const struct answer *a)
{
    /* A gateway that lacks the host answers "invalid", which any other failure replaces. */
    if (a && a->text[0] && (!t->trouble.text[0] || t->trouble.outcome == OUTCOME_INVALID))
        t->trouble = answer_of(a->outcome, "%s", a->text);
}

bool task_may_see(const struct task *t, const char *owner)
{
    const struct scheduler *s = t->scheduler;
    return text_equal(owner, identity_owner(&t->user).text) ||
           (t->user.role == ROLE_ADMIN &&
            access_at_home(&s->settings.access, &t->user, s->node->settings.self.site));
}

struct answer answer_unstorable(const struct scheduler *s)
{
    return answer_of(OUTCOME_FAILED, "%s cannot store it: %s",
                     identity_describe(&s->node->settings.self).text, s->node->store_failure.text);
}
