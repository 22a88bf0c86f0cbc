#include "common/method/forecast/arma.h"

#include <math.h>
#include <nlopt.h>
#include <stdlib.h>
#include <string.h>

enum { ORDER = ARMA_ORDER_MAX, STATES = ARMA_STATES, CLIMBS_MAX = 200 };
#define FREE_MAX 5.0 /* A partial autocorrelation of 0.9999. */

/* Durbin and Levinson's recursion. Fills ORDER coefficients, and 2 * STATES autocovariances at unit noise. */
static void from_partials(const double *free, size_t order, double *coefficients, double *covariance)
{
    double partial[ORDER] = {0}, unexplained = 1;
    for (size_t k = 0; k < order; k++) {
        partial[k] = tanh(free[k]);
        unexplained /= 1 - partial[k] * partial[k];
    }
    memset(coefficients, 0, ORDER * sizeof *coefficients);
    covariance[0] = unexplained;
    for (size_t k = 0; k + 1 < (size_t)2 * STATES; k++) {
        covariance[k + 1] = 0;
        for (size_t j = 0; j < LESSER(k, ORDER); j++)
            covariance[k + 1] += coefficients[j] * covariance[k - j];
        if (k >= order)
            continue;
        covariance[k + 1] += partial[k] * unexplained;
        unexplained *= 1 - partial[k] * partial[k];
        double before[ORDER];
        memcpy(before, coefficients, sizeof before);
        for (size_t j = 0; j < k; j++)
            coefficients[j] -= partial[k] * before[k - 1 - j];
        coefficients[k] = partial[k];
    }
}

/* A Kalman filter in Harvey's form. Morf, Sidhu and Kailath's recursions update the gain without the state's
 * covariance matrix, so a step is linear in the order; and once the gain has settled, it is left alone. */
struct filter {
    double ar[STATES], ma[STATES];
    double gain[STATES], change[STATES];
    double variance; /* Of the next innovation, at unit noise. */
    bool settled;
};

static struct filter filter_start(const struct arma *m)
{
    struct filter f = {.ma = {1}};
    double pure[2 * STATES], covariance[STATES + 1] = {0};
    from_partials(m->free_ma, m->q, f.ma + 1, pure);
    for (size_t i = 1; i <= m->q; i++)
        f.ma[i] = -f.ma[i];
    from_partials(m->free_ar, m->p, f.ar, pure);
    for (int k = 0; k <= STATES; k++)
        for (int i = 0; i <= (int)m->q; i++)
            for (int j = 0; j <= (int)m->q; j++)
                covariance[k] += f.ma[i] * f.ma[j] * pure[abs(k + i - j)];
    f.variance = covariance[0];
    for (size_t i = 0; i < GREATER(m->p, m->q); i++) {
        f.change[i] = covariance[i + 1];
        for (size_t j = 0; j < i; j++)
            f.change[i] -= f.ar[j] * covariance[i - j];
        f.gain[i] = f.change[i] / f.variance;
    }
    return f;
}

static void filter_learn(struct filter *f)
{
    double first = f->change[0], before = f->variance, size = 0;
    f->variance = fmax(before - first * first / before, 1);
    double inverse = 1 / f->variance, share = first / before;
    for (size_t i = 0; i < ORDER; i++) {
        double moved = f->ar[i] * first + f->change[i + 1];
        f->change[i] = moved - f->gain[i] * first;
        f->gain[i] = (f->gain[i] * before - moved * share) * inverse;
        size += f->change[i] * f->change[i];
    }
    f->settled = size < 1e-16;
}

/* Takes the next value, and returns how it differs from what was expected. */
static inline double filter_step(const struct filter *f, double state[ORDER], double value)
{
    double expected = state[0], surprise = value - expected;
    state[0] = f->ar[0] * expected + state[1] + f->gain[0] * surprise;
    state[1] = f->ar[1] * expected + state[2] + f->gain[1] * surprise;
    state[2] = f->ar[2] * expected + state[3] + f->gain[2] * surprise;
    state[3] = f->ar[3] * expected + f->gain[3] * surprise;
    return surprise;
}
_Static_assert(ORDER == 4, "filter_step() is written out");

/* The best mean and variance have closed forms, if a row of ones is filtered beside the data. */
static void evaluate(struct arma *m, const double *x, size_t n)
{
    struct filter f = filter_start(m);
    double state[ORDER] = {0}, unit[ORDER] = {0}, xx = 0, xu = 0, uu = 0, logs = 0, product = 1;
    size_t t = 0;
    for (; t < n && !f.settled; t++) {
        double v = filter_step(&f, state, x[t]), u = filter_step(&f, unit, 1), weight = 1 / f.variance;
        xx += weight * v * v, xu += weight * v * u, uu += weight * u * u;
        product *= f.variance;
        if (product > 1e100)
            logs += log(product), product = 1;
        filter_learn(&f);
    }
    logs += log(product) + (double)(n - t) * log(f.variance);
    for (double weight = 1 / f.variance; t < n; t++) {
        double v = filter_step(&f, state, x[t]), u = filter_step(&f, unit, 1);
        xx += weight * v * v, xu += weight * v * u, uu += weight * u * u;
    }
    memcpy(m->ar, f.ar, sizeof m->ar);
    memcpy(m->ma, f.ma + 1, sizeof m->ma);
    m->mean = m->has_mean ? xu / uu : 0;
    m->variance = fmax(xx - m->mean * xu, 1e-14 * xx) / (double)n;
    m->log_likelihood = -((double)n * (log(2 * M_PI * m->variance) + 1) + logs) / 2;
}

struct climb {
    struct arma best;
    const double *x;
    size_t n;
};

static double loss_at(struct climb *c, const double *point)
{
    struct arma m = c->best;
    memcpy(m.free_ar, point, m.p * sizeof *point);
    memcpy(m.free_ma, point + m.p, m.q * sizeof *point);
    evaluate(&m, c->x, c->n);
    if (!isfinite(m.log_likelihood))
        return 1e6; /* Rounding broke the filter, near several unit roots at once. */
    if (m.log_likelihood > c->best.log_likelihood)
        c->best = m;
    return -m.log_likelihood / (double)c->n;
}

static double objective(unsigned size, const double *point, double *gradient, void *climb)
{
    const double step = 1e-6;
    double loss = loss_at(climb, point), moved[2 * ORDER];
    for (unsigned i = 0; gradient && i < size; i++) {
        memcpy(moved, point, size * sizeof *point);
        moved[i] += step;
        gradient[i] = (loss_at(climb, moved) - loss) / step;
    }
    return loss;
}

void arma_maximise(struct arma *m, const double *x, size_t n)
{
    struct climb c = {*m, x, n};
    c.best.log_likelihood = -INFINITY;
    double point[2 * ORDER] = {0}, loss;
    for (size_t i = 0; i < m->p + m->q; i++)
        point[i] = fmin(fmax(i < m->p ? m->free_ar[i] : m->free_ma[i - m->p], -FREE_MAX), FREE_MAX);
    loss_at(&c, point);
    if (m->p + m->q) {
        nlopt_opt optimiser = nlopt_create(NLOPT_LD_SLSQP, (unsigned)(m->p + m->q));
        if (!optimiser)
            abort();
        nlopt_set_min_objective(optimiser, objective, &c);
        nlopt_set_lower_bounds1(optimiser, -FREE_MAX);
        nlopt_set_upper_bounds1(optimiser, FREE_MAX);
        nlopt_set_ftol_abs(optimiser, 1e-6 / (double)n);
        nlopt_set_maxeval(optimiser, CLIMBS_MAX);
        nlopt_optimize(optimiser, point, &loss); /* However it ends, the best point seen stands. */
        nlopt_destroy(optimiser);
    }
    *m = c.best;
}

void arma_run(const struct arma *m, const double *x, size_t n, double *residuals, size_t horizon,
              double *ahead)
{
    struct filter f = filter_start(m);
    double state[ORDER] = {0};
    for (size_t t = 0; t < n; t++) {
        double surprise = filter_step(&f, state, x[t] - m->mean);
        if (residuals)
            residuals[t] = surprise / sqrt(f.variance);
        if (!f.settled)
            filter_learn(&f);
    }
    for (size_t i = 0; i < horizon; i++) {
        ahead[i] = m->mean + state[0];
        filter_step(&f, state, state[0]);
    }
}
