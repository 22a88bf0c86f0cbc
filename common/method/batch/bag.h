/* bag.h: independent tasks, the lanes that run them one after another, and plans. A task ends at
 * work / bandwidth + (work before it + work) / speed, as in the batch paper's equation 10. */
#pragma once

#include "common/base/quantity.h"

enum { BAG_MAX = 10000000 };

struct lane {
    double speed, bandwidth; /* Work a second. Both are positive, and the bandwidth may be INFINITY. */
};

struct bag {
    const double *work; /* Not negative. */
    size_t n_tasks;
    const struct lane *lanes;
    size_t n_lanes; /* At least one. */
};

/* A plan has one for each task. Those of a lane are in the order in which they run. */
struct turn {
    uint32_t task, lane;
    bool pooled; /* The lane is only a forecast: the task goes to whichever is valid first. */
};

/* Loads, in work. A lane is invalid from when its load passes `reject` until it has fallen to `accept`. */
struct thresholds {
    double accept, reject;
};

static inline double lane_end(const struct lane *lane, double before, double work)
{
    return work / lane->bandwidth + (before + work) / lane->speed;
}

struct plan_figures {
    double makespan;
    double speedup, utilisation; /* The paper's equations 12 and 13. */
};

/* `ends` gets the end of each lane, and may be NULL. */
struct plan_figures plan_measure(const struct bag *bag, const struct turn *plan, double *ends);
/* No plan ends sooner. */
double bag_lower_bound(const struct bag *bag);
/* The tasks' numbers, longest first. The caller frees them. */
uint32_t *bag_longest_first(const struct bag *bag);
