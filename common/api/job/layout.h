/* layout.h: a batch's plan on a batch hosts. */
#pragma once

#include "common/api/job/batch_hosts.h"
#include "common/api/job/tasks.h"
#include "common/method/batch/planner.h"

struct layout {
    const struct planner *planner;
    const struct batch_hosts *batch_hosts;
    struct bag bag;
    struct turn *plan;
    double *ends; /* Of each lane. */
    struct plan_figures figures;
};

int layout_check(const struct planner *planner, const struct batch_hosts *batch_hosts, size_t n_tasks,
                 struct error *err);
/* Plans, and gives each of the tasks' steps its place. */
struct layout layout_make(const struct planner *planner, const struct batch_hosts *batch_hosts,
                          struct tasks *tasks);
void layout_free(struct layout *l);

struct host_share {
    uint32_t tasks;
    double work, end;
};

/* One for each host. The caller frees them. */
struct host_share *layout_shares(const struct layout *l);
/* Each task's end, in the plan's order. The caller frees them. */
double *layout_ends(const struct layout *l);
const struct batch_host *layout_host(const struct layout *l, struct turn turn);
