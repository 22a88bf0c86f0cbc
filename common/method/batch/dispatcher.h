/* dispatcher.h: carries out a plan as its tasks really end. The scheduler and the simulator both use it.
 *
 * A lane runs its own tasks in their order. Its load is the work of those that have not ended (the batch
 * paper's equation 2). When an end leaves the load at or below the accept threshold, the lane takes the
 * longest pooled tasks, until its load passes the reject threshold. */
#pragma once

#include "common/method/batch/bag.h"

#define DISPATCHER_NONE UINT32_MAX

struct dispatch_rule {
    struct thresholds thresholds;
    bool helps; /* A lane that has run dry takes tasks from the one that is furthest behind. */
};

struct dispatcher *dispatcher_create(size_t n_lanes, struct dispatch_rule rule);
void dispatcher_destroy(struct dispatcher *d);
/* A lane is given nothing until it is open. Any unit of time will do, if it is the same for all lanes. */
void dispatcher_open(struct dispatcher *d, uint32_t lane, double time_per_work, double transfer_per_work);
/* Add the turns in the plan's order, after their lanes are open. Pooled ones must come before any task is
 * taken. */
void dispatcher_add(struct dispatcher *d, struct turn turn, double work);
/* For a task that was started earlier. */
void dispatcher_resume(struct dispatcher *d, uint32_t lane);

/* Whether the lane has a task of its own that has not started. */
bool dispatcher_has_own(const struct dispatcher *d, uint32_t lane);
/* The task that the lane starts now. It is DISPATCHER_NONE while the lane is busy, or if nothing is left for
 * it. */
uint32_t dispatcher_next(struct dispatcher *d, uint32_t lane);
void dispatcher_end(struct dispatcher *d, uint32_t lane);

/* How long a task takes on a lane, if it starts at that time. */
typedef double run_time_fn(const void *context, struct turn turn, double start);
/* Runs a whole plan, and returns when its last task ends. With NULL for `run_time`, tasks take as long as
 * was estimated. `ran` gets the turns in the order in which they started, and may be NULL or `plan`. */
double dispatcher_replay(const struct bag *bag, const struct turn *plan, struct dispatch_rule rule,
                         run_time_fn *run_time, const void *context, struct turn *ran);
