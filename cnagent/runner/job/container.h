/* container.h: runs a job's command in its image. The runtime runs inside the job's sandbox and under its
 * account, so an image can do nothing that a plain job could not. */
#pragma once

#include "cnagent/runner/job/sandbox.h"

/* In the job's working folder, with the default environment. Puts the runtime's command in the plan, in front
 * of the job's, and sets the variables that it passes on. `variables` are the job's, as KEY=VALUE. */
int container_wrap(struct run_plan *plan, const struct sandbox *box, const word_list *variables,
                   struct error *err);
