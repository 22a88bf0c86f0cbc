/* init.h: the parent of a job's command, and the first process of its PID namespace. It reaps the job's
 * processes, signals them and measures them. When its supervisor dies it kills them all, and when it dies
 * itself the kernel does. */
#pragma once

#include "cnagent/runner/job/tree.h"

/* In the child of sandbox_fork(), with all signals blocked. `t->channel` is the init's end. It exits when no
 * process of the job is left. */
_Noreturn void init_run(struct job_tree *t);
