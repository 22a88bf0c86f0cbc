/* outlook.h: what the hosts will do for a job's tasks in the week to come. It is asked of them when it is
 * needed, and kept for a while. */
#pragma once

#include "common/method/quote/usable.h"
#include "snschedd/core/jobs/job.h"
#include "snschedd/core/task/task.h"

struct outlook_entry {
    struct store_key key;
    int64_t made_ms, wanted_ms; /* It has no forecast while the first is 0. */
    bool busy;
    struct pool_forecast forecast;
};

struct outlooks {
    VEC(struct outlook_entry *) entries;
};

/* NULL if there is none yet. It may be some minutes old. */
const struct outlook_entry *outlook_find(const struct scheduler *s, const struct job *job);
/* Has one made in the background, unless there is a fresh one. Few are kept for jobs without a promise. */
void outlook_want(struct scheduler *s, const struct job_entry *j);
/* Runs `then` once there is a fresh one. The job must last as long. */
void outlook_await(struct task *t, const struct job *job, step_fn *then);
void outlooks_free(struct outlooks *all);
