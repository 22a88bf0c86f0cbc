/* sweep.h: a scaler at its default, and at margins from loose to tight. */
#pragma once

#include "sim/scalers/trial.h"

enum { SWEEP_POINTS_MAX = 32, SWEEP_METHODS = 6 };

struct sweep_point {
    double setting;
    struct scaling_result result;
    /* Only of a tuned method: */
    int64_t settle_ms;
    uint32_t min_replicas;
    bool on_rate;
};

struct sweep {
    size_t method;
    const char *tunable; /* What `setting` is. */
    bool tuned;          /* Then `unswept` is its cheapest point within the violations that were asked for. */
    struct sweep_point unswept;
    size_t n;
    struct sweep_point points[SWEEP_POINTS_MAX]; /* From the most violations to the fewest. */
};

/* A method is a number below SWEEP_METHODS: each scaler, and `hpa` once more with all its settings tuned. */
const char *sweep_method_name(size_t method);
/* The given margins are those of the unswept run, which alone is logged. The trial's scaler is not read. */
void sweep_margins(size_t method, const struct scaling_trial *given, struct sweep *out);
/* Whether no other point is both as safe and cheaper. */
bool sweep_is_efficient(const struct sweep *s, const struct sweep_point *point);
/* The core-hours that keep violations within a share: on a straight line between the efficient points on
 * either side of it. NAN if no margin does. */
double sweep_core_hours_at(const struct sweep *s, double violations);
