/* The paper's combination (equations 8 to 14). A model's weight is how far its spread differs from the
 * truth's, times one less their correlation. The difference is absolute here, so that no weight is negative.
 */
#include <math.h>

#include "common/method/forecast/method.h"

static void weigh(const struct past_forecast *r, double *weights)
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
    .name = "critic", .parts = {&forecaster_arima, &forecaster_lstm}, .weigh = weigh};
