/* status.h: why a job waits, what is ahead of it, and which of its tasks failed. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* Adds that to the job's row. What is ahead takes a look at the whole queue, so only `in_full` has it. */
void status_describe(struct scheduler *s, const struct job_entry *j, bool in_full, struct job *row,
                     struct arena *arena);
