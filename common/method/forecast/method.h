/* method.h: what a forecaster provides. forecast.c holds the table. */
#pragma once

#include "common/method/forecast/forecast.h"

enum { FORECAST_PARTS_MAX = 3 };

/* What the parts of a combination would have said lately, beside what came. There are no gaps. */
struct past_forecast {
    size_t parts, n;
    double *truth, *said[FORECAST_PARTS_MAX];
};

/* Curves start and end with a value. */
struct forecaster {
    const char *name;

    /* A model has these. `fit` returns NULL for a curve that it can do nothing with. A model that learns
     * nothing has only `predict`. */
    void *(*fit)(struct curve past, size_t horizon);
    void (*predict)(const void *learnt, struct curve past, size_t horizon, double *out);
    void (*release)(void *learnt);

    /* A combination of models has these. Weights are at least 0, and are scaled to add up to 1; if all are
     * 0, they count as equal. */
    const struct forecaster *parts[FORECAST_PARTS_MAX];
    void (*weigh)(const struct past_forecast *r, double *weights);
};

/* What `fit` returned. */
const void *forecast_learnt(const struct forecast_fit *fit, const struct forecaster *method);
/* A part's mean absolute error. */
double past_forecast_error(const struct past_forecast *r, size_t part);
