/* launch.h: starts the programs of a run. A supervisor is handed its listening socket, made beforehand. So
 * from the first moment a connection shows that a start is under way, and a refusal that none will come. */
#pragma once

#include "cnagent/runner/rundir.h"

/* Each returns a connection to the program, or -1. */

/* Writes the plan into the run's empty folder, and starts its supervisor. `port` is 0 but for a replica. */
int launch_job(const struct rundir *d, const struct runner_settings *s, const struct run_order *order,
               uint64_t port, struct error *err);
/* `task` is "run", or "sweep" to end what a dead supervisor has left. */
int launch_supervisor(const struct rundir *d, const struct runner_settings *s, const char *name,
                      const char *task, struct error *err);
/* A replica's checker ends with the connection. It keeps HTTP out of the agent, and is outside the replica's
 * limits. */
int launch_checker(const struct rundir *d, const struct runner_settings *s, const char *name,
                   struct error *err);
