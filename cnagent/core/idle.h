/* idle.h: leases that their holders do not use. */
#pragma once

#include "cnagent/core/state.h"

/* Releases jobs' leases under which nothing has started in time, or nothing runs any more. */
void idle_release_unused(struct agent *a);
/* Marks the leases whose holders use next to none of their CPU, and cuts them if the config says so. */
void idle_sample(struct agent *a, const struct sample *s);
