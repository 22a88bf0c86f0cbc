/* yielding.h: freezes jobs while the host gives way to its owner, and moves those that cannot go on here. */
#pragma once

#include "cnagent/core/state.h"

/* Counts the time for which each job has been kept from working. Call it once the sample has been taken. */
void yielding_sample(struct agent *a, int64_t weight_ms);
/* Freezes, thaws and moves what is due, and returns when the next is. Call it after each event. */
int64_t yielding_run(struct agent *a);
void yielding_command(struct agent *a, const struct owner_command *command);
/* For a run that was stopped as its lease ended: NULL, or why that was the host's doing. */
const char *yielding_excuse(const struct agent *a, const struct hosted_run *r, const struct grant *lease);
