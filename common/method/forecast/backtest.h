/* backtest.h: how wrong forecasters would have been. From each of a row of origins they see only what came
 * before, and they are fitted anew several times on the way. */
#pragma once

#include "common/method/forecast/forecast.h"

struct rolling_plan {
    size_t first;   /* The first origin: how many steps it sees. At least 1. */
    size_t every;   /* Steps between origins. */
    size_t refit;   /* Steps between fits. */
    size_t horizon; /* Cut short near the end of the curve. */
};

/* The default for a user's curve: at most its later half. False when the curve is too short for any. */
bool rolling_plan_for(struct curve c, size_t horizon, struct rolling_plan *out);

struct rolling {
    size_t origins, every, horizon;
    /* For each row of `forecasters`, origin and lead: the truth less the forecast, or NAN without a truth. */
    double *misses[FORECASTERS];
};

/* Origins that follow a gap are left out. */
struct rolling rolling_run(struct curve c, const struct rolling_plan *plan);
void rolling_free(struct rolling *r);

/* Sums, so that those of several curves can be added. */
struct misses {
    double n, absolute, squares;
};

/* Adds those of one forecaster, divided by `unit`. */
void misses_add(struct misses *sum, const struct rolling *r, size_t row, double unit);
/* NAN when there are none. */
double misses_mean(const struct misses *m);
double misses_root_mean_square(const struct misses *m);
