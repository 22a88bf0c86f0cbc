/* prognosis.h: all that `ogive forecast` says of some readings. It takes a second or so, off any event loop.
 */
#pragma once

#include "common/method/forecast/arima.h"
#include "common/method/forecast/backtest.h"
#include "common/method/forecast/readings.h"

struct prognosis_terms {
    const struct forecaster *method;
    size_t horizon; /* Steps, from 1 to FORECAST_HORIZON_MAX. */
    double level;   /* Of the interval, between 0 and 1. */
};

struct prognosis {
    const struct readings *readings;
    struct prognosis_terms terms;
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
int prognosis_make(const struct readings *r, struct prognosis_terms terms, struct prognosis *out,
                   struct error *err);
void prognosis_free(struct prognosis *p);

/* How many of the last readings a plot shows. */
size_t prognosis_lead_in(const struct prognosis *p);
