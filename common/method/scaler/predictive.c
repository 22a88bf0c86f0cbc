/* predictive: enough for the forecast peak until a new replica could serve, plus the margin that its errors
 * have passed in only the asked share of periods. */
#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/method/forecast/forecast.h"
#include "common/method/scaler/forecast_errors.h"
#include "common/method/scaler/method.h"
#include "common/method/scaler/stabilizer.h"

/* Eight days of minutes. It is fitted again whenever the history has doubled, and then every two days' worth.
 */
enum { HISTORY = 8 * 1440, SLIDE = 256, FIRST_FIT = 64, REFIT = 2 * 1440 };
enum { PENDING = SCALER_STARTUP_MAX + 1, ERROR_PERIODS = 20, SURPRISE_MOST = 12 };

static const struct forecaster *const forecaster = &forecaster_seasonal;

struct predictor {
    int n;
    double roots[HISTORY]; /* Of the rates, oldest first: their errors depend less on the level. */
    uint64_t steps;
    double due[PENDING], spreads[PENDING]; /* What was said for each coming step. */
    double error;                          /* Its running mean size. */
    struct forecast_errors forecast_errors;
    struct stabilizer stabilizer;

    /* Not saved: the first study after a restart makes it again. */
    struct forecast_fit *fit;
    uint64_t next_fit;
    size_t day, horizon, fitted_day, fitted_horizon;
};

struct fitting {
    double *roots;
    struct curve past;
    size_t horizon;
    struct forecast_fit *fit;
};

static void note(struct predictor *p, double root)
{
    if (p->n == HISTORY) {
        p->n -= SLIDE;
        memmove(p->roots, p->roots + SLIDE, (size_t)p->n * sizeof *p->roots);
    }
    p->roots[p->n++] = root;
    size_t now = ++p->steps % PENDING;
    if (p->spreads[now] > 0) {
        double error = root - p->due[now];
        /* A jump from a flat line is many spreads high, which says little about the next error. */
        forecast_errors_add(&p->forecast_errors, fmin(error / p->spreads[now], SURPRISE_MOST));
        p->error += (fabs(error) - p->error) / fmin(ERROR_PERIODS, (double)p->steps + 1);
        p->spreads[now] = 0;
    }
}

/* The last value stands in until there is a fit for this period and horizon. */
static double forecast_peak(struct predictor *p)
{
    double ahead[PENDING], peak = 0;
    if (!p->fit || p->fitted_day != p->day || p->fitted_horizon < p->horizon)
        return p->roots[p->n - 1];
    forecast_predict(p->fit, forecaster, (struct curve){p->roots, (size_t)p->n, p->day}, p->horizon, ahead);
    for (size_t i = 0; i < p->horizon; i++)
        peak = fmax(peak, ahead[i]);
    return peak;
}

static int decide(void *state, const struct scaler_view *v, char *reason)
{
    struct predictor *p = state;
    p->day = curve_day(v->seen->period_ms);
    p->horizon = (size_t)v->startup + 1;
    note(p, sqrt(v->rate));
    double peak = forecast_peak(p), spread = fmax(p->error, peak * (0.001 + 0.1 / (double)p->steps) + 1e-9);
    p->due[(p->steps + p->horizon) % PENDING] = peak;
    p->spreads[(p->steps + p->horizon) % PENDING] = spread;

    double chance = fmax(v->goal->violations, 2 / (p->forecast_errors.all + 30));
    double root = fmax(peak + spread * forecast_errors_margin(&p->forecast_errors, chance), 0);
    int wanted = scaler_rung_for(v, root * root);
    /* What was bought for a coming period is kept until that period has passed. */
    int64_t wait_ms = v->goal->settle_ms ? v->goal->settle_ms : (int64_t)p->horizon * v->seen->period_ms;
    int rung = stabilizer_pass(&p->stabilizer, v->rung, wanted, v->clock_ms, (double)wait_ms);
    scaler_say(reason, "the forecast is %.4g requests/s, and %.4g with its margin%s", peak * peak,
               root * root, rung > wanted ? "; more was needed a moment ago" : "");
    return rung;
}

static void *study_begin(void *state)
{
    struct predictor *p = state;
    bool fits = p->fitted_day == p->day && p->fitted_horizon >= p->horizon;
    if (p->n < FIRST_FIT || !p->horizon || (fits && p->steps < p->next_fit))
        return NULL;
    p->next_fit = p->steps + LESSER(p->steps, REFIT);
    double *roots = alloc_copy(p->roots, (size_t)p->n * sizeof *roots);
    struct fitting f = {roots, {roots, (size_t)p->n, p->day}, p->horizon, NULL};
    return alloc_copy(&f, sizeof f);
}

static void study_run(void *study)
{
    struct fitting *f = study;
    f->fit = forecast_fit(forecaster, f->past, f->horizon);
}

static void finish(void *state)
{
    struct predictor *p = state;
    if (p->fit)
        forecast_fit_free(p->fit);
}

static void study_take(void *state, void *study)
{
    struct predictor *p = state;
    struct fitting *f = study;
    finish(p);
    p->fit = f->fit;
    p->fitted_day = f->past.day;
    p->fitted_horizon = f->horizon;
    f->fit = NULL;
}

static void study_free(void *study)
{
    SCOPED_FREE struct fitting *f = study;
    if (f->fit)
        forecast_fit_free(f->fit);
    free(f->roots);
}

static void keep(void *state, struct serializer *k)
{
    struct predictor *p = state;
    keep_int(k, &p->n, 0, HISTORY);
    keep_doubles(k, p->roots, (size_t)p->n);
    keep_word(k, &p->steps);
    keep_doubles(k, p->due, PENDING);
    keep_doubles(k, p->spreads, PENDING);
    keep_doubles(k, &p->error, 1);
    forecast_errors_keep(&p->forecast_errors, k);
    stabilizer_keep(&p->stabilizer, k);
}

const struct scaler_method scaler_predictive = {
    .name = "predictive",
    .needs_rate = true,
    .size = sizeof(struct predictor),
    .decide = decide,
    .finish = finish,
    .keep = keep,
    .study_begin = study_begin,
    .study_run = study_run,
    .study_take = study_take,
    .study_free = study_free,
};
