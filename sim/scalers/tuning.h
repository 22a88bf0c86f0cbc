/* tuning.h: finds the settings at which Kubernetes' rule does best on a series, with hindsight. */
#pragma once

#include "common/base/vec.h"
#include "sim/scalers/trial.h"

struct tuning {
    double target_use;
    int64_t settle_ms;
    uint32_t min_replicas;
    bool on_rate;                 /* As in a trial. */
    struct scaling_result result; /* Its changes and starts are not counted. */
};

typedef VEC(struct tuning) tunings;

/* Tries every target, scale-down window and minimum, on either metric, and the `n` settings that are `given`.
 * Returns the lower convex hull of core-hours against violations, from the safest to the cheapest. The caller
 * frees it. */
tunings tuning_search(const struct rates *rates, bool resizes, const struct tuning *given, size_t n);
