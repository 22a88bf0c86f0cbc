/* booker.h: jobs with a start. Until then it books hosts for their tasks, one after another and outside the
 * queue. What has no lease by then joins the queue. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* Does nothing for a job whose start has come. */
void booker_start(struct scheduler *s, struct job_entry *j);
