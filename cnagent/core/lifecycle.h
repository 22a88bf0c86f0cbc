/* lifecycle.h: takes a run from its query to its ending. A run is stored before it is launched, so that no
 * crash can have it launched twice. */
#pragma once

#include "cnagent/core/state.h"

/* `launch` is an OP_TEND whose lease is active. */
struct hosted_run *lifecycle_begin(struct agent *a, struct packet *launch);
/* Launches the runs that were stored up to that transaction, or ends them if it failed. */
void lifecycle_stored(struct agent *a, uint64_t transaction, const char *failure);
/* Launches the runs whose inputs have come, and ends those that are no longer to start. */
void lifecycle_run(struct agent *a);
void lifecycle_news(struct agent *a, const struct run_news *news);
