/* Forecasters that weigh the forecasts of several models. */
#include <math.h>

#include "common/method/forecast/method.h"

enum { SHARPNESS = 8 };

/* The default. A model that has lately erred by a tenth more on this curve gets half the weight. */
static void weigh_by_recent_error(const struct past_forecast *r, double *weights)
{
    double least = INFINITY;
    for (size_t i = 0; i < r->parts; i++)
        least = fmin(least, weights[i] = past_forecast_error(r, i));
    for (size_t i = 0; i < r->parts; i++)
        weights[i] = weights[i] > least ? pow(least / weights[i], SHARPNESS) : 1;
}

const struct forecaster forecaster_ogive = {
    .name = "ogive",
    .parts = {&forecaster_seasonal, &forecaster_arima, &forecaster_last},
    .weigh = weigh_by_recent_error};

/* The paper's combination (equations 8 to 14). A model's weight is how far its spread differs from the
 * truth's, times one less their correlation. The difference is absolute here, so that no weight is negative.
 */
static void weigh_by_critic(const struct past_forecast *r, double *weights)
{
    struct curve truth = {r->truth, r->n, 0};
    double mean = curve_mean(truth), deviation = curve_deviation(truth);
    for (size_t part = 0; part < r->parts; part++) {
        struct curve said = {r->said[part], r->n, 0};
        double said_mean = curve_mean(said), said_deviation = curve_deviation(said), covariance = 0;
        for (size_t i = 0; i < r->n; i++)
            covariance += (truth.values[i] - mean) * (said.values[i] - said_mean) / (double)r->n;
        double both = deviation * said_deviation, correlation = both > 0 ? fmin(covariance / both, 1) : 0;
        weights[part] = fabs(deviation - said_deviation) * (1 - correlation);
    }
}

const struct forecaster forecaster_critic = {
    .name = "critic", .parts = {&forecaster_arima, &forecaster_lstm}, .weigh = weigh_by_critic};

/* With two models, the inverse of one's error is in proportion to the other's error, which may be 0. */
static void weigh_by_inverse_error(const struct past_forecast *r, double *weights)
{
    weights[0] = past_forecast_error(r, 1);
    weights[1] = past_forecast_error(r, 0);
}

const struct forecaster forecaster_inverse_error = {
    .name = "inverse_error", .parts = {&forecaster_arima, &forecaster_lstm}, .weigh = weigh_by_inverse_error};
