/* machine.h: runs a log's jobs on a machine of like processors, in the scheduler's order and with the hosts'
 * rule for backfilling. Neither sees how long a job will really run. */
#pragma once

#include "sim/queue/swf.h"

/* When each of the log's jobs starts, in seconds. The caller frees the list. */
int64_t *machine_schedule(const struct swf_log *log);
