/* requeue.h: gives tasks another round at their user's word. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* Whether the job can be requeued. */
int requeue_check(const struct scheduler *s, const struct job_entry *j, struct error *err);
/* With `failed`, the tasks that did not succeed. Otherwise those that run, or all of a job that has ended.
 * Returns how many. */
uint32_t requeue_tasks(struct scheduler *s, struct job_entry *j, bool failed);
