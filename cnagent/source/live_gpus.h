/* live_gpus.h: the GPUs' part of samples from this machine. */
#pragma once

#include "cnagent/probe/gpu_gauge.h"
#include "cnagent/probe/tree.h"
#include "common/daemon/shell/log.h"

struct live_gpus {
    struct gpu_list list;
    char *root;
    struct tree tree;
    struct gpu_gauge *gauge; /* NULL while none is offered. */
    uint64_t offered, unmeasured;
    struct log_limit lines;
};

/* With `needs_uuids`, it asks the drivers for those that the kernel's files lack. */
void live_gpus_open(struct live_gpus *g, const struct gpu_list *found, const char *root, bool needs_uuids);
void live_gpus_close(struct live_gpus *g);
/* Readings by number, until the next call, or NULL. Processes of jobs and of these cgroups are not foreign.
 */
const struct gpu_reading *live_gpus_read(struct live_gpus *g, uint64_t offered, const char *const *cgroups,
                                         size_t n_cgroups);
