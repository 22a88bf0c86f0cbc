/* diagnostics.h: the statistical tests of a time series without gaps. */
#pragma once

#include "common/base/base.h"

/* Fills `out[0..lags]`. All are 0 for values that never change. */
void autocorrelate(const double *x, size_t n, size_t lags, double *out);

/* The augmented Dickey-Fuller t statistic, with a constant. NAN when the values cannot tell. */
double dickey_fuller(const double *x, size_t n, size_t lags);
/* Whether that test rejects a unit root at 5%. Values that never change are stationary. */
bool is_stationary(const double *x, size_t n);

struct ljung_box {
    size_t lags; /* 0 when there are too few residuals. */
    double q, p; /* A small p says that the model has left some pattern in them. */
};

/* `fitted` is the number of AR and MA coefficients. */
struct ljung_box ljung_box(const double *residuals, size_t n, size_t fitted);
