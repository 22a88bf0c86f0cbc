/* hosts.h: asks the hosts how many of a batch's tasks each would take. */
#pragma once

#include "client/commands/shared/ask.h"
#include "common/api/job/batch_hosts.h"

/* `match` is for one task. It stops once there is a lane for each. Returns a status, and has reported any but
 * STATUS_DONE. */
int batch_hosts_survey(struct client *c, const struct query *match, size_t n_tasks, uint64_t bytes_per_work,
                       struct batch_hosts *out);
