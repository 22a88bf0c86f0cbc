/* private_folders.h: a job's own /tmp, /var/tmp and /dev/shm. What the host already has in them stays in
 * view, since people keep scripts and working folders there. What the job adds is its own, and ends with it.
 */
#pragma once

#include "cnagent/runner/job/workspace.h"

struct private_folders {
    int shm;            /* Its /dev/shm, or -1. */
    uint64_t own_files; /* The files in the workspace that were made here, and not by the job. */
};

/* Only in the job's mount namespace. */
int private_folders_make(struct private_folders *p, const struct run_plan *plan, const struct workspace *w,
                         uid_t uid, struct error *err);
