/* collector.h: reads a run's output from its host into the store. The host keeps what the store's disk does
 * not have yet, and holds the job back when that is too much. So nothing is lost while the store has room. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* Does nothing if it is running or done. When all is stored, it sets `output_done` and wakes the run's
 * tracker. */
void collector_start(struct scheduler *s, struct tracked_run *r);
/* Takes all the output of a run that has ended, where that is short. */
void collector_take_whole(struct scheduler *s, struct tracked_run *r, const struct flow *flow);
/* Counts as lost what the host says there was, beyond what it gave. */
void collector_settle(struct scheduler *s, struct tracked_run *r, const struct run_files *told);
/* Whether the store had no room for the rest of its output. */
bool collector_is_cut(const struct tracked_run *r);
