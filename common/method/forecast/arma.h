/* arma.h: the exact Gaussian likelihood of a stationary ARMA process, and its maximum. */
#pragma once

#include "common/base/base.h"

enum { ARMA_ORDER_MAX = 4, ARMA_STATES = ARMA_ORDER_MAX + 1 };

/* x[t] - mean = sum of ar[i] (x[t-1-i] - mean) + e[t] + sum of ma[i] e[t-1-i]. */
struct arma {
    size_t p, q;
    bool has_mean;
    /* What is searched: the inverse tanh of each polynomial's partial autocorrelations. Any values give a
     * stationary, invertible process, and a 0 added at the end gives the same one. */
    double free_ar[ARMA_ORDER_MAX], free_ma[ARMA_ORDER_MAX];
    /* What follows from those and the data. */
    double ar[ARMA_ORDER_MAX], ma[ARMA_ORDER_MAX];
    double mean, variance, log_likelihood;
};

/* Climbs from the `free_` values that `m` has, and fills in the rest. `x` must vary. */
void arma_maximise(struct arma *m, const double *x, size_t n);
/* Fills `ahead` with the next `horizon` values, and `residuals`, unless it is NULL, with n standardised ones.
 */
void arma_run(const struct arma *m, const double *x, size_t n, double *residuals, size_t horizon,
              double *ahead);
