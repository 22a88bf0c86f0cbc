/* pressure.h: what happens to jobs when the host is short of memory or CPU. */
#pragma once

#include "cnagent/core/state.h"

/* Evicts the newest jobs, and only as many as it takes to bring free memory back above the floor. */
void pressure_evict(struct agent *a, const struct sample *s);
/* Limits jobs that leased no CPU to what the leases leave. The kernel would give each of them as much as a
 * job that was promised whole cores. `room` is the CPU that would be free without any job. */
void pressure_share_cpu(struct agent *a, uint64_t room);
