#include "common/method/forecast/foresight.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/method/forecast/seasonal.h"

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

/* A young host learns again whenever it has seen a quarter more. Models that exist take turns, one a look, so
 * that the agent's loop is never held for long. */
static void learn(struct sight *s, struct curve c, struct series past, size_t horizon, bool *turn_taken)
{
    bool fresh =
        (past.end - s->fitted_slot) * past.slot_s * SECOND_MS < REFIT_MS && 4 * c.n < 5 * s->fitted_on;
    if (fresh || (s->learnt && *turn_taken))
        return;
    free(s->learnt);
    *s = (struct sight){seasonal_fit(c, horizon), past.end, c.n};
    *turn_taken = true;
}

static void look(struct sight *s, const struct lens *lens, struct series past, enum resource r, uint64_t size,
                 bool *turn_taken, struct expected *out)
{
    int64_t width = (int64_t)steps_in(lens->step_ms, past.slot_s * SECOND_MS),
            step_ms = width * past.slot_s * SECOND_MS;
    size_t n = steps_in(lens->back_ms, step_ms),
           horizon = steps_in(expected_span_ms[lens->last_span], step_ms);
    double *values = alloc_array(n + horizon, sizeof *values), *ahead = values + n;
    coarsen(past, width, n, values);
    if (!isnan(values[n - 1])) {
        struct curve c = curve_trim((struct curve){values, n, curve_day(step_ms)}, NULL);
        learn(s, c, past, horizon, turn_taken);
        if (s->learnt)
            seasonal_predict(s->learnt, c, horizon, ahead);
        for (size_t i = 0; i < horizon; i++)
            ahead[i] = fmin(fmax(s->learnt ? ahead[i] : values[n - 1], 0), (double)size);
        for (size_t span = lens->first_span; span <= lens->last_span; span++)
            out->free[span].of[r] = amount_from_slot(
                curve_mean((struct curve){ahead, steps_in(expected_span_ms[span], step_ms), 0}));
    }
    free(values);
}

struct expected foresight_look(struct foresight *f, const struct series *past, struct amounts size,
                               struct amounts now)
{
    struct expected e = {0};
    bool turn_taken = false;
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        for (size_t span = 0; span < EXPECTED_SPANS; span++)
            e.free[span].of[r] = now.of[r];
        for (size_t i = 0; past[r].n && i < LENGTH(lenses); i++)
            look(&f->sights[r][i], &lenses[i], past[r], r, size.of[r], &turn_taken, &e);
    }
    return e;
}

void foresight_free(struct foresight *f)
{
    for (size_t r = 0; r < EXPECTED_RESOURCES; r++)
        for (size_t i = 0; i < LENGTH(lenses); i++)
            free(f->sights[r][i].learnt);
    *f = (struct foresight){0};
}
