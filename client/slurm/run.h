/* run.h: `ogive run --via slurm`. Ogive says where, and holds the lease; srun does the rest. */
#pragma once

#include "client/commands/job/options.h"
#include "client/slurm/child.h"

/* `options` are the user's own for srun. Returns the job's status, or STATUS_OWN_FAILURE. */
int slurm_run(struct client *c, struct job_options *o, const argument_list *options);
