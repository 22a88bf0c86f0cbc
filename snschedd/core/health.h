/* health.h: the scheduler's table and its work, for /healthz and metrics. */
#pragma once

#include "snschedd/core/state.h"

int health_of_scheduler(const void *core, struct error *err);
void health_measure_scheduler(const void *core, struct metrics *m);
