/* tracker.h: one long poll of its host for each run. It starts the run, extends its lease, stops it, and
 * learns of its end. */
#pragma once

#include "snschedd/core/jobs/job.h"

void tracker_start(struct scheduler *s, struct tracked_run *r);
