/* stop.h: signals and stops runs, without waiting for their next poll. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* The query that tells a run's host what should become of it. */
struct query run_query(const struct tracked_run *r);
/* Sends a signal or, with 0, the run's `stop`. */
void run_signal(struct scheduler *s, const struct tracked_run *r, uint32_t signal);
void run_stop(struct scheduler *s, struct tracked_run *r, enum cause cause);
/* Stops the other ranks of a round in which one has failed. */
void run_stop_siblings(struct scheduler *s, const struct job_task *e);
