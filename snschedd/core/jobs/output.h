/* output.h: answers a client's READ from the store, and from the run's host where the store has no more yet.
 */
#pragma once

#include "snschedd/core/jobs/job.h"
#include "snschedd/core/task/task.h"

step_fn read_start;

/* The run that a READ or FEED names. Finishes the task if there is none. */
struct tracked_run *flow_find_run(struct task *t);
/* Puts the task's READ or FEED to the run's host. `hear` gets each answer, and passes it to flow_pass_on().
 */
void flow_ask_host(struct task *t, const struct tracked_run *r, bool consumes, hear_fn *hear);
hear_fn flow_pass_on;
