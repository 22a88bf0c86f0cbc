/* order.h: which waiting jobs are tried next. Each class is first come, first served, and the classes take
 * turns, so a job that does not fit holds up only those like it. */
#pragma once

#include "snschedd/core/jobs/queue.h"

struct queue_order {
    VEC(struct job_entry *)
    jobs;           /* A job is listed once for each task to take from it. The caller frees the list. */
    size_t turn;    /* The queue's next `turn`. */
    int64_t due_ms; /* When time alone would add to the list. */
};

/* Pure: it changes nothing, and depends only on its arguments. */
struct queue_order queue_order(const struct queue *q, int64_t now_ms);
