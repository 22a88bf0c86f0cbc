/* forecast.h: what may be asked of a forecast, wherever its readings come from. */
#pragma once

#include "common/method/forecast/report.h"
#include "common/os/args.h"

struct forecast_request {
    const struct forecaster *method;
    struct horizon {
        uint32_t steps; /* One of the two is 0. */
        int64_t duration_ms;
    } horizon;
    int64_t step_ms; /* 0 for the readings' own. */
    double level;
    struct option options[5];
};

/* The rows that fill in `f`, with their defaults. */
const struct option *forecast_request_options(struct forecast_request *f);
/* Brings the readings to the step that is asked for, and counts the horizon in it. */
int forecast_request_apply(const struct forecast_request *f, struct readings *r,
                           struct forecast_report_terms *out, struct error *err);
