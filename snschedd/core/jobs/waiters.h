/* waiters.h: clients' queries that wait for a job to be stored, or to change. */
#pragma once

#include "snschedd/core/jobs/job.h"
#include "snschedd/core/task/task.h"

/* Answers the task once that has happened, or after `for_ms`. */
void job_waiters_add(struct task *t, struct job_entry *j, int64_t for_ms);
/* Tells whoever submitted the job why it was refused, and forgets it. */
void job_waiters_refuse(struct scheduler *s, struct job_entry *j, struct answer why);
int64_t job_waiters_run(struct scheduler *s);
/* The job as the task's user may see it. */
struct job job_row_for(const struct task *t, const struct job_entry *j, struct arena *arena);
/* Answers with the job, and with the runs that have changed since the client last saw it. */
void finish_with_job(struct task *t, const struct job_entry *j);
