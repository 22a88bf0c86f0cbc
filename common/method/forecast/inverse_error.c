/* The paper's two models, each weighed by the inverse of its mean absolute error. */
#include "common/method/forecast/method.h"

/* With two parts, that is in proportion to the other's error, which may be 0. */
static void weigh(const struct past_forecast *r, double *weights)
{
    weights[0] = past_forecast_error(r, 1);
    weights[1] = past_forecast_error(r, 0);
}

const struct forecaster forecaster_inverse_error = {
    .name = "inverse_error", .parts = {&forecaster_arima, &forecaster_lstm}, .weigh = weigh};
