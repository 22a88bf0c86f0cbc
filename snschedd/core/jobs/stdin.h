/* stdin.h: a job's stdin goes from its client into the store, and from there to rank 0 of each task, in each
 * round. It is synced once it is complete. What is typed at a terminal is never stored. */
#pragma once

#include "snschedd/core/jobs/job.h"
#include "snschedd/core/task/task.h"

step_fn feed_start;

/* Whether its client has yet to send the rest. */
bool stdin_is_missing(const struct job_entry *j);
/* After a restart: finds out how much of it had come. */
void stdin_restore(struct scheduler *s, struct job_entry *j);
/* Starts feeding a run that is running, if it reads the job's stdin and is not being fed. */
void stdin_feed(struct scheduler *s, struct tracked_run *r);
/* Wakes whatever waits for the job's stdin, or for room for it. */
void stdin_wake(struct scheduler *s, struct job_entry *j);
