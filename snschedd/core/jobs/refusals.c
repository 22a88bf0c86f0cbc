#include "snschedd/core/jobs/refusals.h"

#include "common/model/reasons.h"
#include "snschedd/core/jobs/table.h"

#define FIRST_PAUSE_MS 250
/* Classes that are set aside are tried before others, and must leave time for those. */
#define PAUSE_PER_CLASS_MS 20

enum { KNOWN_MAX = 16 };

void refusals_hear(struct queue_class *qc, const struct answer *a)
{
    static const char *const personal[] = {"quota", "denied", "private", "site_not_allowed"};
    refusal_describe(a, qc->why);
    qc->personal = false;
    for (size_t i = 0; i < a->placement.n_reasons; i++)
        for (size_t k = 0; k < LENGTH(personal); k++)
            qc->personal |= text_equal(a->placement.reasons[i].name, personal[k]);
}

static void remember(struct scheduler *s, const struct queue_class *qc, int64_t until_ms)
{
    struct queue *q = s->queue;
    struct known_refusal known = {.need = qc->need, .until_ms = until_ms};
    TEXT_COPY(known.owner, qc->personal ? qc->owner : "");
    TEXT_COPY(known.why, qc->why);
    for (size_t i = q->known.n; i-- > 0;)
        if (q->known.items[i].until_ms <= s->node->now_ms)
            VEC_REMOVE(&q->known, i);
    if (qc->plain && q->known.n < KNOWN_MAX)
        VEC_PUSH(&q->known, known);
}

void refusals_hold_back(struct scheduler *s, const struct order_choice *choice)
{
    struct queue *q = s->queue;
    struct queue_class *qc = (struct queue_class *)choice->class;
    int64_t now_ms = s->node->now_ms;
    int64_t pause_ms =
        LESSER((int64_t)FIRST_PAUSE_MS << LESSER(less_or_zero(qc->refusals, 1), 8), queue_retry_ms(s));
    remember(s, qc, now_ms + pause_ms);
    if (choice->role == ORDER_FIRST && (!qc->plain || now_ms < qc->unreservable_until_ms))
        order_set_aside(&q->order, choice->class,
                        now_ms + GREATER(pause_ms, (int64_t)q->by_key.n * PAUSE_PER_CLASS_MS), now_ms);
    else
        order_refused(&q->order, choice, now_ms + pause_ms, now_ms);
}

void refusals_end_waits(struct scheduler *s, struct job_entry *j)
{
    struct queue *q = s->queue;
    struct queue_class *qc = j->queue_class;
    int64_t now_ms = s->node->now_ms;
    int64_t until_ms = queue_pause_end_ms(qc);
    bool aside = qc->order.aside_until_ms > now_ms;
    queue_update(s, j);
    for (struct appointment *due; (due = agenda_take(&qc->deadlines, now_ms));) {
        struct job_entry *late =
            (struct job_entry *)((char *)due - offsetof(struct job_entry, turn.deadline));
        /* A scheduler that has just restarted has yet to hear of the sites. */
        if (late->restored && !table_is_warm(s)) {
            agenda_set(&qc->deadlines, due, now_ms + FIRST_PAUSE_MS);
            continue;
        }
        bool last = qc->members == 1;
        job_table_close(s, late, ending_of(CAUSE_WAIT_OVER, "%s", qc->why), false);
        if (last)
            return;
    }
    until_ms = LESSER(until_ms, agenda_next_ms(&qc->deadlines));
    if (aside)
        order_set_aside(&q->order, &qc->order, until_ms, now_ms);
    else
        order_refused(&q->order, &(struct order_choice){.class = &qc->order, .role = ORDER_BACKFILL},
                      until_ms, now_ms);
}

bool refusals_skip(struct scheduler *s, const struct order_choice *choice)
{
    struct queue_class *qc = (struct queue_class *)choice->class;
    int64_t now_ms = s->node->now_ms;
    if (choice->role == ORDER_FIRST || choice->overtakes || !qc->plain)
        return false;
    VEC_EACH (known, &s->queue->known) {
        if (now_ms >= known->until_ms || (known->owner[0] && !text_equal(known->owner, qc->owner)) ||
            !queue_need_within(&known->need, &qc->need))
            continue;
        TEXT_COPY(qc->why, known->why);
        qc->window = 1;
        order_refused(&s->queue->order, choice, now_ms + queue_retry_ms(s), now_ms);
        refusals_end_waits(s, queue_job_of(choice->job));
        return true;
    }
    return false;
}

void refusals_outdate(struct scheduler *s)
{
    s->queue->known.n = 0;
    order_wake(&s->queue->order, s->node->now_ms);
}
