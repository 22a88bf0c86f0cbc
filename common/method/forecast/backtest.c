#include "common/method/forecast/backtest.h"

#include <math.h>

#include "common/base/alloc.h"

enum { SEEN_LEAST = 8, ORIGINS_MAX = 200, STEPS_MAX = 200000, SPAN_LEAST = 600, FITS = 3 };

bool rolling_plan_for(struct curve c, size_t horizon, struct rolling_plan *out)
{
    size_t wanted = GREATER(GREATER(20 * horizon, 2 * c.day), SPAN_LEAST);
    size_t span = LESSER(LESSER(c.n / 2, less_or_zero(c.n, SEEN_LEAST)), wanted);
    if (span < 4)
        return false;
    horizon = LESSER(horizon, span / 2);
    size_t origins = LESSER(ORIGINS_MAX, STEPS_MAX / horizon);
    *out = (struct rolling_plan){c.n - span, (span - 1) / origins + 1, (span - 1) / FITS + 1, horizon};
    return true;
}

struct rolling rolling_run(struct curve c, const struct rolling_plan *plan)
{
    struct rolling r = {.every = plan->every, .horizon = plan->horizon};
    size_t most = less_or_zero(c.n, plan->first) / plan->every + 1, fitted_at = 0;
    for (size_t row = 0; row < FORECASTERS; row++)
        r.misses[row] = alloc_array(most * r.horizon, sizeof(double));
    struct forecast_fit *fit = NULL;
    for (size_t at = plan->first; at < c.n; at += plan->every) {
        struct curve past = curve_first(c, at);
        if (isnan(c.values[at - 1]))
            continue;
        if (!fit || at - fitted_at >= plan->refit) {
            forecast_fit_free(fit);
            fit = forecast_fit(NULL, past, r.horizon);
            fitted_at = at;
        }
        for (size_t row = 0; row < FORECASTERS; row++) {
            double *misses = r.misses[row] + r.origins * r.horizon;
            forecast_predict(fit, forecasters[row], past, r.horizon, misses);
            for (size_t h = 0; h < r.horizon; h++)
                misses[h] = at + h < c.n ? c.values[at + h] - misses[h] : NAN;
        }
        r.origins++;
    }
    forecast_fit_free(fit);
    return r;
}

void rolling_free(struct rolling *r)
{
    for (size_t row = 0; row < FORECASTERS; row++)
        free(r->misses[row]);
    *r = (struct rolling){0};
}

void misses_add(struct misses *sum, const struct rolling *r, size_t row, double unit)
{
    for (size_t i = 0; i < r->origins * r->horizon; i++) {
        double miss = r->misses[row][i] / unit;
        if (!isnan(miss))
            *sum = (struct misses){sum->n + 1, sum->absolute + fabs(miss), sum->squares + miss * miss};
    }
}

double misses_mean(const struct misses *m)
{
    return m->n > 0 ? m->absolute / m->n : NAN;
}

double misses_root_mean_square(const struct misses *m)
{
    return m->n > 0 ? sqrt(m->squares / m->n) : NAN;
}
