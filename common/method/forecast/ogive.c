/* The default: models weighed by how right they have lately been on this curve. */
#include <math.h>

#include "common/method/forecast/method.h"

enum { SHARPNESS = 8 };

/* A model that errs by a tenth more gets half the weight. */
static void weigh(const struct past_forecast *r, double *weights)
{
    double least = INFINITY;
    for (size_t i = 0; i < r->parts; i++)
        least = fmin(least, weights[i] = past_forecast_error(r, i));
    for (size_t i = 0; i < r->parts; i++)
        weights[i] = weights[i] > least ? pow(least / weights[i], SHARPNESS) : 1;
}

const struct forecaster forecaster_ogive = {
    .name = "ogive", .parts = {&forecaster_seasonal, &forecaster_arima, &forecaster_last}, .weigh = weigh};
