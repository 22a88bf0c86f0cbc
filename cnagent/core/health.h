/* health.h: the host's /healthz and metrics. `core` is a struct agent. */
#pragma once

#include "cnagent/core/state.h"

int health_of_host(const void *core, struct error *err);
void health_measure_host(const void *core, struct metrics *m);
