/* arima.h: an ARMA process on a curve's differences, with its order chosen from the data. */
#pragma once

#include "common/method/forecast/arma.h"
#include "common/method/forecast/curve.h"
#include "common/method/forecast/diagnostics.h"

enum { ARIMA_DIFFERENCES_MAX = 2, ARIMA_VALUES_MAX = 2048 };

struct arima_order {
    size_t p, d, q;
};

struct arima {
    size_t d;
    struct arma arma; /* Its mean is that of the differences: with d = 1, a drift. */
    double aic;       /* NAN when the differences never change, so that the model is exact. */
    struct ljung_box residuals;
};

/* Both take the last ARIMA_VALUES_MAX values, of a curve that ends in one. They return false for too few. */
bool arima_choose(struct curve past, struct arima *out);
/* It has a mean only when d is 0. */
bool arima_fit(struct curve past, struct arima_order order, struct arima *out);

void arima_predict(const struct arima *m, struct curve past, size_t horizon, double *out);
