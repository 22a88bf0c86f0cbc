#include "snschedd/core/jobs/order.h"

/* No further class gets a turn while this many searches are in progress. */
enum { PLACING_MAX = 64 };

/* Returns how many searches the jobs that it adds will start. */
static unsigned add_class(struct queue_order *order, const struct queue_class *qc)
{
    unsigned added = 0;
    for (size_t i = 0; i < qc->jobs.n && qc->placing + added < qc->window; i++) {
        struct job_entry *j = qc->jobs.items[i];
        for (size_t k = j->waiting.n; k > 0 && qc->placing + added < qc->window; k--) {
            VEC_PUSH(&order->jobs, j);
            added += j->tasks[j->waiting.items[k - 1]].state == JOB_QUEUED;
        }
    }
    return added;
}

struct queue_order queue_order(const struct queue *q, int64_t now_ms)
{
    struct queue_order order = {.turn = q->turn, .due_ms = NEVER};
    unsigned placing = q->placing;
    for (size_t i = 0; i < q->classes.n && placing < PLACING_MAX; i++) {
        const struct queue_class *qc = q->classes.items[order.turn++ % q->classes.n];
        if (qc->due_ms > now_ms)
            order.due_ms = LESSER(order.due_ms, qc->due_ms);
        else
            placing += add_class(&order, qc);
    }
    return order;
}
