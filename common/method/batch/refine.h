/* refine.h: a local search that never makes a plan worse. */
#pragma once

#include "common/method/batch/bag.h"

/* The plan has its tasks longest first, which is the best order on any lane, and keeps them so. The search
 * stops at `bound`, or after an effort in proportion to the tasks. */
void refine_plan(const struct bag *bag, double bound, uint64_t seed, struct turn *plan);
