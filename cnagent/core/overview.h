/* overview.h: what the person at the machine is shown. It has no job's command, variables or output. */
#pragma once

#include "cnagent/core/agent.h"

struct job_overview {
    const struct run *run;
    struct amounts used;
    int64_t age_ms;
    bool stopping;
};

/* It borrows from the core until the next step. The caller frees `jobs`. */
struct overview {
    struct headroom now; /* Only why it is closed, its note and its times. */
    bool paused;
    int64_t pause_ends_wall_ms; /* 0 if only a resume ends it. */
    int64_t move_after_ms;
    size_t plain_leases;
    VEC(struct job_overview) jobs;
};

struct overview overview_of(const struct node *agent);
