/* forecast.h: the table of forecasters. Fitting is slow, up to a second, so it belongs off an event loop.
 * Predicting takes well under a millisecond, and may be repeated as the curve grows. Both are pure and
 * deterministic, and take any curve: one too short or too flat for a method gets its last value. */
#pragma once

#include "common/base/quantity.h"
#include "common/method/forecast/curve.h"

enum { FORECASTERS = 8, FORECAST_HORIZON_MAX = 10000 };

struct forecaster;
/* The default, `ogive`, is the first. */
extern const struct forecaster *const forecasters[FORECASTERS];
extern const struct forecaster forecaster_ogive, forecaster_seasonal, forecaster_arima, forecaster_lstm,
    forecaster_critic, forecaster_inverse_error, forecaster_last, forecaster_yesterday;

const char *forecaster_name(const struct forecaster *method);
/* Whether `part` is one of the models that `method` combines, or is itself that model. */
bool forecaster_uses(const struct forecaster *method, const struct forecaster *part);
parse_fn parse_forecaster; /* const struct forecaster * */

/* What methods have learnt from one curve. It keeps nothing of the curve, and several threads may read it. */
struct forecast_fit;

/* Fits `method`, or with NULL all of them, to forecast `horizon` steps. */
struct forecast_fit *forecast_fit(const struct forecaster *method, struct curve past, size_t horizon);
void forecast_fit_free(struct forecast_fit *fit);

/* Fills `out` with the `horizon` steps after `past`, which has the step of the fitted curve and usually
 * carries on from it. They are NAN only if `past` has no value, and never below 0 unless that curve was. */
void forecast_predict(const struct forecast_fit *fit, const struct forecaster *method, struct curve past,
                      size_t horizon, double *out);

/* The share that `part` has in the forecasts of `method`: for a method that combines none, 1 for itself. */
double forecast_weight(const struct forecast_fit *fit, const struct forecaster *method,
                       const struct forecaster *part);
