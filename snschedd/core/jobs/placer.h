/* placer.h: gets leases for the tasks in the queue. A lease that is granted but never used lapses on its
 * host, so a search needs no record. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* Places the first task of a job that does not wait. */
void placer_place_now(struct scheduler *s, struct job_entry *j);
/* Looks for a lease from the job's start on, for its next task that waits. */
void placer_book(struct scheduler *s, struct job_entry *j);
/* Returns when it should next run. */
int64_t placer_run(struct scheduler *s);
