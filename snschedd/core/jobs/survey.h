/* survey.h: refuses a job that no known host could ever hold, which would otherwise wait for a day in vain.
 */
#pragma once

#include "snschedd/core/task/task.h"

/* Finishes a SUBMIT that it refuses, and otherwise calls `then`, at once if it can. In doubt the job is
 * taken. */
void survey_job(struct task *t, step_fn *then);
