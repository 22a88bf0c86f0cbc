/* foresight.h: what a host expects to have free, for the policy `forecast`. It works on coarse steps, so that
 * an agent can afford any forecaster. */
#pragma once

#include "common/method/forecast/forecast.h"
#include "common/model/report.h"
#include "common/model/series.h"

/* How often it is worth asking. */
#define FORESIGHT_EVERY_MS (10 * MINUTE_MS)

/* Zero is empty. */
struct foresight {
    const struct forecaster *method;
    struct amounts size, now;
    struct sight {
        double *values; /* The recent steps, from foresight_observe() until foresight_look(). */
        size_t n;
        int64_t step_ms, end_ms;
        struct forecast_fit *fit;
        int64_t fitted_ms;
        size_t fitted_on;
    } sights[EXPECTED_RESOURCES][2];
};

/* Quickly copies what it needs of `past[r]`, for CPU and memory. Another method than before starts anew. */
void foresight_observe(struct foresight *f, const struct forecaster *method, const struct series *past,
                       struct amounts size, struct amounts now);
/* Forecasts from what was last observed, and fits first where that is due, which is slow. It touches only
 * `f`. A resource without a recent slot is expected to stay as it is `now`. */
struct expected foresight_look(struct foresight *f);
void foresight_free(struct foresight *f);
