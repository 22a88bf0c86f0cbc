#include "common/method/forecast/foresight.h"

#include <math.h>

#include "common/base/alloc.h"

#define REFIT_MS (6 * HOUR_MS)

/* The next hour is seen in finer steps than the next day. */
static const struct lens {
    int64_t step_ms, back_ms;
    size_t first_span, last_span;
} lenses[] = {{10 * MINUTE_MS, 3 * DAY_MS, 0, 0}, {HOUR_MS, RECENT_MS, 1, EXPECTED_SPANS - 1}};
_Static_assert(LENGTH(lenses) == LENGTH(((struct foresight *)0)->sights[0]), "a sight for each lens");

static size_t steps_in(int64_t span_ms, int64_t step_ms)
{
    return (size_t)((span_ms - 1) / step_ms + 1);
}

/* Fills `out[0..n)` with the means of `width` slots, the last of which end now. */
static void coarsen(struct series past, int64_t width, size_t n, double *out)
{
    for (size_t i = 0; i < n; i++) {
        int64_t from = past.end - (int64_t)(n - i) * width;
        struct series step = series_slice(past, from, from + width);
        double sum = 0, known = 0;
        for (size_t k = 0; k < step.n; k++)
            if (!isnan(step.free[k]))
                sum += step.free[k], known++;
        out[i] = known > 0 ? sum / known : NAN;
    }
}

static void observe(struct sight *s, const struct lens *lens, struct series past)
{
    int64_t slot_ms = past.slot_s * SECOND_MS, width = (int64_t)steps_in(lens->step_ms, slot_ms);
    s->step_ms = width * slot_ms;
    s->end_ms = past.end * slot_ms;
    s->n = steps_in(lens->back_ms, s->step_ms);
    s->values = alloc_resize(s->values, s->n, sizeof *s->values);
    coarsen(past, width, s->n, s->values);
}

void foresight_observe(struct foresight *f, const struct forecaster *method, const struct series *past,
                       struct amounts size, struct amounts now)
{
    if (method != f->method)
        foresight_free(f);
    f->method = method;
    f->size = size;
    f->now = now;
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        for (size_t i = 0; past[r].n && i < LENGTH(lenses); i++)
            observe(&f->sights[r][i], &lenses[i], past[r]);
}

/* A young host learns again whenever it has seen a quarter more. */
static void learn(struct sight *s, const struct forecaster *method, struct curve c, size_t horizon)
{
    if (s->end_ms - s->fitted_ms < REFIT_MS && 4 * c.n < 5 * s->fitted_on)
        return;
    forecast_fit_free(s->fit);
    s->fit = forecast_fit(method, c, horizon);
    s->fitted_ms = s->end_ms;
    s->fitted_on = c.n;
}

static void look(const struct foresight *f, struct sight *s, const struct lens *lens, enum resource r,
                 struct expected *out)
{
    SCOPED_FREE double *values = s->values;
    s->values = NULL;
    if (!values || isnan(values[s->n - 1]))
        return;
    size_t horizon = steps_in(expected_span_ms[lens->last_span], s->step_ms);
    struct curve c = curve_trim((struct curve){values, s->n, curve_day(s->step_ms)}, NULL);
    learn(s, f->method, c, horizon);
    SCOPED_FREE double *ahead = alloc_array(horizon, sizeof *ahead);
    forecast_predict(s->fit, f->method, c, horizon, ahead);
    for (size_t i = 0; i < horizon; i++)
        ahead[i] = fmin(fmax(ahead[i], 0), (double)f->size.of[r]);
    for (size_t span = lens->first_span; span <= lens->last_span; span++)
        out->free[span].of[r] = amount_from_slot(
            curve_mean((struct curve){ahead, steps_in(expected_span_ms[span], s->step_ms), 0}));
}

struct expected foresight_look(struct foresight *f)
{
    struct expected e = {0};
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        for (size_t span = 0; span < EXPECTED_SPANS; span++)
            e.free[span].of[r] = f->now.of[r];
        for (size_t i = 0; i < LENGTH(lenses); i++)
            look(f, &f->sights[r][i], &lenses[i], r, &e);
    }
    return e;
}

void foresight_free(struct foresight *f)
{
    for (size_t r = 0; r < EXPECTED_RESOURCES; r++) {
        for (size_t i = 0; i < LENGTH(lenses); i++) {
            free(f->sights[r][i].values);
            forecast_fit_free(f->sights[r][i].fit);
        }
    }
    *f = (struct foresight){0};
}
