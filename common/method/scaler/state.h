/* state.h: inside a scaler. Only for this folder. */
#pragma once

#include "common/method/scaler/method.h"
#include "common/method/scaler/resizer.h"

enum scaler_metric { SCALER_RATE, SCALER_LATENCY, SCALER_CPU, SCALER_METRICS };

struct scaler {
    const struct scaler_method *method;
    void *state; /* The method's. */
    uint64_t seed;
    bool studying;

    struct effort effort;
    struct stabilizer fallback; /* Of the rule that stands in without a rate. */
    struct resizer resizer;     /* Not saved: it spans only the last few periods. */
    double clock_ms;
    double expected_until_ms[SCALER_METRICS]; /* Until then, a period without the metric lacks it. */
    double startup_ms, starting_for_ms;
    int ready;    /* In the last period. */
    int late_for; /* Periods in a row with nothing starting. */
};
