/* command.h: how a child of the job's init becomes the job's first process. */
#pragma once

#include "cnagent/runner/job/sandbox.h"

/* Returns only if the command cannot be run, with the status for that. */
uint32_t command_become(const struct sandbox *box, const struct run_plan *plan, const int stdio[3],
                        pid_t parent, struct sandbox_gaps *gaps, struct error *why);
/* Below all other work, for the CPU and the disk. */
void command_lower_priority(void);
