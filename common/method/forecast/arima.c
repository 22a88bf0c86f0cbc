#include "common/method/forecast/arima.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/method/forecast/method.h"

/* The values that each coefficient needs. */
enum { VALUES_EACH = 10, VALUES_LEAST = 3 };

struct differences {
    double *x;
    size_t n, d;
    double last[ARIMA_DIFFERENCES_MAX]; /* Before each differencing. */
    double size;                        /* Of the largest value. */
};

static struct differences differences_of(struct curve past)
{
    struct differences w = {0};
    w.x = curve_bridge(past, ARIMA_VALUES_MAX, &w.n);
    for (size_t t = 0; t < w.n; t++)
        w.size = fmax(w.size, fabs(w.x[t]));
    return w;
}

static void difference(struct differences *w)
{
    w->last[w->d++] = w->n ? w->x[--w->n] : 0;
    for (size_t t = 0; t < w->n; t++)
        w->x[t] = (t + 1 < w->n ? w->x[t + 1] : w->last[w->d - 1]) - w->x[t];
}

/* But for rounding. */
static bool is_flat(const struct differences *w)
{
    return curve_deviation((struct curve){w->x, w->n, 0}) <= 1e-12 * w->size;
}

/* The variance counts as a parameter, as it does in R and statsmodels. */
static double aic_of(const struct arma *m)
{
    return 2 * (double)(m->p + m->q + m->has_mean + 1) - 2 * m->log_likelihood;
}

/* Whether 1 - sign * (c[0] z + c[1] z^2 + ...) has a root within 1.01 of zero: the Schur-Cohn test. */
static bool nears_unit_root(const double *c, size_t order, double sign)
{
    double a[ARMA_ORDER_MAX] = {0}, before[ARMA_ORDER_MAX];
    for (size_t i = 0; i < order; i++)
        a[i] = sign * c[i] * pow(1.01, (double)i + 1);
    while (order-- > 0) {
        if (fabs(a[order]) >= 1)
            return true;
        memcpy(before, a, sizeof a);
        for (size_t i = 0; i < order; i++)
            a[i] = (before[i] + a[order] * before[order - 1 - i]) / (1 - a[order] * a[order]);
    }
    return false;
}

/* AR and MA roots that nearly cancel on the unit circle can fit any peak in the spectrum of noise, and gain
 * more than AIC charges. A true cycle looks the same but gains far more. So such a model pays BIC's price. */
static double score_of(const struct arma *m, size_t n)
{
    bool suspect = m->p && m->q && (nears_unit_root(m->ar, m->p, 1) || nears_unit_root(m->ma, m->q, -1));
    return aic_of(m) + (suspect ? (log((double)n) - 2) * (double)(m->p + m->q) : 0);
}

/* A large mean is taken out first, or the sums of squares would lose its small movements. */
static struct arma climb(struct arma from, const struct differences *w)
{
    double centre = from.has_mean ? curve_mean((struct curve){w->x, w->n, 0}) : 0;
    SCOPED_FREE double *x = alloc_array(w->n, sizeof *x);
    for (size_t t = 0; t < w->n; t++)
        x[t] = w->x[t] - centre;
    arma_maximise(&from, x, w->n);
    from.mean += centre;
    return from;
}

static struct arma likelier(struct arma a, struct arma b)
{
    return b.log_likelihood > a.log_likelihood ? b : a;
}

static struct arima conclude(struct arma m, const struct differences *w)
{
    SCOPED_FREE double *residuals = alloc_array(w->n, sizeof *residuals);
    arma_run(&m, w->x, w->n, residuals, 0, NULL);
    return (struct arima){w->d, m, aic_of(&m), ljung_box(residuals, w->n, m.p + m.q)};
}

static struct arima exact_model(const struct differences *w)
{
    struct arma m = {
        .has_mean = true, .mean = curve_mean((struct curve){w->x, w->n, 0}), .log_likelihood = NAN};
    return (struct arima){w->d, m, NAN, {0, NAN, NAN}};
}

/* Judged beside one MA term, which lets a trend show through noise. */
static bool has_drift(const struct differences *w)
{
    size_t q = w->n >= VALUES_EACH;
    struct arma with = climb((struct arma){.q = q, .has_mean = true}, w),
                without = climb((struct arma){.q = q}, w);
    return aic_of(&with) < aic_of(&without);
}

/* Each order starts from the likelier of the two that it contains, so it is never less likely than they. */
static struct arma search(const struct differences *w)
{
    struct arma row[ARMA_ORDER_MAX + 1], best = {.has_mean = w->d == 0 || (w->d == 1 && has_drift(w))};
    best = row[0] = climb(best, w);
    for (size_t p = 0; p <= ARMA_ORDER_MAX; p++) {
        for (size_t q = p == 0; q <= ARMA_ORDER_MAX && (p + q) * VALUES_EACH <= w->n; q++) {
            struct arma from = !p ? row[q - 1] : !q ? row[0] : likelier(row[q], row[q - 1]);
            from.p = p, from.q = q;
            row[q] = climb(from, w);
            best = score_of(&row[q], w->n) < score_of(&best, w->n) ? row[q] : best;
        }
    }
    return best;
}

/* The test has little power on few values. So a difference must also not spread them further, as one too many
 * does: it doubles the variance of noise. */
static bool wants_difference(const struct differences *w)
{
    if (w->d == ARIMA_DIFFERENCES_MAX || w->n < VALUES_LEAST + w->d * VALUES_EACH || is_flat(w) ||
        is_stationary(w->x, w->n))
        return false;
    SCOPED_FREE double *steps = alloc_array(w->n - 1, sizeof *steps);
    for (size_t t = 0; t + 1 < w->n; t++)
        steps[t] = w->x[t + 1] - w->x[t];
    return curve_deviation((struct curve){steps, w->n - 1, 0}) <
           curve_deviation((struct curve){w->x, w->n, 0});
}

bool arima_choose(struct curve past, struct arima *out)
{
    struct differences w = differences_of(past);
    bool enough = w.n >= VALUES_LEAST;
    while (enough && wants_difference(&w))
        difference(&w);
    if (enough)
        *out = is_flat(&w) ? exact_model(&w) : conclude(search(&w), &w);
    free(w.x);
    return enough;
}

/* The likelihood may have several peaks, so this climbs from three sides. */
static struct arma climb_thrice(struct arima_order order, const struct differences *w)
{
    struct arma whole = {order.p, order.q, .has_mean = order.d == 0}, best = climb(whole, w);
    for (int side = 0; order.p && order.q && side < 2; side++) {
        struct arma from = whole;
        *(side ? &from.p : &from.q) = 0;
        from = climb(from, w);
        from.p = order.p, from.q = order.q;
        best = likelier(best, climb(from, w));
    }
    return best;
}

bool arima_fit(struct curve past, struct arima_order order, struct arima *out)
{
    struct differences w = differences_of(past);
    bool enough = w.n >= VALUES_LEAST + order.p + order.d + order.q;
    while (enough && w.d < order.d)
        difference(&w);
    if (enough)
        *out = is_flat(&w) ? exact_model(&w) : conclude(climb_thrice(order, &w), &w);
    free(w.x);
    return enough;
}

void arima_predict(const struct arima *m, struct curve past, size_t horizon, double *out)
{
    struct differences w = differences_of(past);
    while (w.d < m->d)
        difference(&w);
    arma_run(&m->arma, w.x, w.n, NULL, horizon, out);
    while (w.d-- > 0)
        for (size_t i = 0; i < horizon; i++)
            out[i] += i ? out[i - 1] : w.last[w.d];
    free(w.x);
}

static void *fit(struct curve past, size_t horizon)
{
    (void)horizon;
    struct arima m;
    return arima_choose(past, &m) ? alloc_copy(&m, sizeof m) : NULL;
}

static void predict(const void *learnt, struct curve past, size_t horizon, double *out)
{
    arima_predict(learnt, past, horizon, out);
}

const struct forecaster forecaster_arima = {.name = "arima", .fit = fit, .predict = predict, .release = free};
