/* report.h: all that `ogive forecast` says of some readings. It takes a second or so, off any event loop.
 */
#pragma once

#include "common/method/forecast/arima.h"
#include "common/method/forecast/backtest.h"
#include "common/method/forecast/readings.h"

struct forecast_report_terms {
    const struct forecaster *method;
    size_t horizon; /* Steps, from 1 to FORECAST_HORIZON_MAX. */
    double level;   /* Of the interval, between 0 and 1. */
};

struct forecast_report {
    const struct readings *readings;
    struct forecast_report_terms terms;
    double *forecast, *low, *high;
    struct arima arima;
    size_t origins, leads; /* Of the backtest; 0 when the readings are too few for one. */
    /* By the rows of `forecasters`: */
    struct misses misses[FORECASTERS];
    double weights[FORECASTERS][FORECASTERS];
    size_t chosen;
    struct remarks remarks; /* With those of the readings. */
};

/* Borrows the readings. It fails only when they are too few. */
int forecast_report_make(const struct readings *r, struct forecast_report_terms terms,
                         struct forecast_report *out, struct error *err);
void forecast_report_free(struct forecast_report *p);

/* How many of the last readings a plot shows. */
size_t forecast_report_lead_in(const struct forecast_report *p);
