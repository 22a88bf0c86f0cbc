/* planner.h: ways to spread a bag over its lanes. planner.c holds the table, and every method is one file. */
#pragma once

#include "common/method/batch/bag.h"

struct planner {
    const char *name;
    /* Returns the thresholds for the turns that it has pooled, if there are any. */
    struct thresholds (*plan)(const struct bag *bag, uint64_t seed, struct turn *plan);
    /* Whether it would take minutes. It may be NULL. */
    bool (*is_too_slow)(const struct bag *bag);
};

extern const struct planner planner_minmin, planner_minmin_sorted, planner_morc, planner_ogive;

enum { PLANNER_COUNT = 4 };
extern const struct planner *const planners[PLANNER_COUNT];

parse_fn parse_planner; /* const struct planner * */
