#include "common/method/forecast/diagnostics.h"

#include <assert.h>
#include <math.h>

#include "common/method/forecast/curve.h"
#include "common/method/forecast/regression.h"

enum { LJUNG_BOX_LAGS = 20 };

void autocorrelate(const double *x, size_t n, size_t lags, double *out)
{
    double mean = curve_mean((struct curve){x, n, 0}), whole = 0;
    for (size_t lag = 0; lag <= lags; lag++) {
        double sum = 0;
        for (size_t t = lag; t < n; t++)
            sum += (x[t] - mean) * (x[t - lag] - mean);
        whole = lag ? whole : sum;
        out[lag] = whole > 0 ? sum / whole : 0;
    }
}

double dickey_fuller(const double *x, size_t n, size_t lags)
{
    struct regression r = {.columns = lags + 2};
    assert(r.columns <= REGRESSORS_MAX);
    if (n <= lags + 1 + r.columns)
        return NAN;
    double mean = curve_mean((struct curve){x, n, 0}), row[REGRESSORS_MAX] = {1}, slopes[REGRESSORS_MAX];
    for (size_t t = lags + 1; t < n; t++) {
        for (size_t k = 1; k <= lags; k++)
            row[k] = x[t - k] - x[t - k - 1];
        row[lags + 1] = x[t - 1] - mean;
        regression_add(&r, row, x[t] - x[t - 1], 1);
    }
    double whole = r.yy, apart = regression_solve(&r, slopes);
    /* An exact fit leaves only rounding, which must not decide. */
    double variance = fmax(r.yy, 1e-12 * whole) / (double)(n - lags - 1 - r.columns);
    return apart > 0 ? slopes[lags + 1] / sqrt(variance / apart) : NAN;
}

bool is_stationary(const double *x, size_t n)
{
    if (curve_deviation((struct curve){x, n, 0}) <= 0)
        return true;
    /* Said and Dickey's lags, and MacKinnon's (2010) critical value. */
    size_t lags = (size_t)fmin(cbrt((double)n - 1), REGRESSORS_MAX - 2);
    double rows = (double)(n - lags - 1);
    return dickey_fuller(x, n, lags) < -2.86154 - 2.8903 / rows - 4.234 / (rows * rows);
}

/* The chance that a chi-squared variable is above x, which for whole degrees of freedom is a finite sum. */
static double chi_squared_tail(double x, size_t degrees)
{
    bool odd = degrees % 2;
    double tail = odd ? erfc(sqrt(x / 2)) : 0, term = exp(-x / 2) * (odd ? sqrt(2 * x / M_PI) : 1);
    for (size_t k = odd ? 3 : 2; k <= degrees; k += 2) {
        tail += term;
        term *= x / (double)k;
    }
    return fmin(tail, 1);
}

struct ljung_box ljung_box(const double *residuals, size_t n, size_t fitted)
{
    struct ljung_box test = {.lags = LESSER(n / 3, LJUNG_BOX_LAGS)};
    if (test.lags <= fitted)
        return (struct ljung_box){0, NAN, NAN};
    double r[LJUNG_BOX_LAGS + 1];
    autocorrelate(residuals, n, test.lags, r);
    for (size_t k = 1; k <= test.lags; k++)
        test.q += (double)(n * (n + 2)) * r[k] * r[k] / (double)(n - k);
    test.p = chi_squared_tail(test.q, test.lags - fitted);
    return test;
}
