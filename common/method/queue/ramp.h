/* ramp.h: a sum that grows at a rate which changes in steps, such as the work that a pool has done by each
 * time. Zero is empty. */
#pragma once

#include "common/base/vec.h"

struct ramp_step {
    double at, rate, sum;
};

struct ramp {
    VEC(struct ramp_step) steps;
};

/* Changes the rate from `at` on. The order of calls does not matter. */
void ramp_add(struct ramp *r, double at, double change);
/* Call it after the last change, and before any question. A rate below 0 counts as 0. */
void ramp_close(struct ramp *r);
double ramp_rate(const struct ramp *r, double at);
double ramp_sum(const struct ramp *r, double at);
/* The first point at which it has reached `sum`, and its rate is `least_rate` or more; or INFINITY. */
double ramp_reach(const struct ramp *r, double sum, double least_rate);
void ramp_free(struct ramp *r);
