/* queueing.h: what a host does for schedulers' queues. It trims a lease that nearly fits, gives a queued job
 * without CPU a core of its own, and keeps room for one job that does not fit yet. */
#pragma once

#include "cnagent/core/state.h"

void queueing_sample(struct local_host *h, struct amounts without_jobs, struct amounts total,
                     int64_t weight_ms);
/* As capacity_assess(), for a new lease on those terms. Sets `granted`, which may be NULL, to its demand. */
struct assessment queueing_assess(const struct agent *a, const struct request *r,
                                  const struct search_query *terms, bool with_holds, struct demand *granted);
void serve_when(struct agent *a, struct reply_to to, const struct query *q);
void serve_reserve(struct agent *a, struct reply_to to, const struct query *q);
