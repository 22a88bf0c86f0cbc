#include "common/method/scaler/outlook.h"

#include <math.h>

static const double level_periods[OUTLOOK_LEVELS] = {1, 2, 4, 10, 25, 75, 300, 1500};
static const double error_periods[OUTLOOK_ERRORS] = {5, 25, 150, 2000};
static const double shock_fades[OUTLOOK_SHOCKS] = {0, 0.75, 0.93};
enum { HOUR_LEVEL = 4, DAY_LEVEL = 7, JITTER_PERIODS = 8 };

/* The peak is the slowest level, plus shares of: each gap between neighbouring levels; what the time of day
 * and the minute of the hour add; the recent error, since a peak of noise lies above its mean; and the
 * shocks, which let it smooth noise and still follow a burst at once. */
static const struct rolling_form peak_form = {
    .n = OUTLOOK_LEVELS + 2 + OUTLOOK_SHOCKS,
    .guess = {0.9, 1, 1, 1, 1, 1, 1, 0, 0, 0.3},
    .trust = 10,
    .fade = 1 - 1.0 / 10000,
    .least = -3,
    .most = 4,
};

/* Its mean error is a mix of the recent errors, the jitter, and a share of the level. */
static const struct rolling_form spread_form = {
    .n = OUTLOOK_ERRORS + 2,
    .guess = {0.3, 0.5, 0.1, 0, 0.1, 0},
    .trust = 20,
    .fade = 1 - 1.0 / 10000,
    .least = 0,
    .most = 4,
};

/* An error of more spreads than this pulls the fit no harder. */
#define OUTLIER 3.0
/* One of more than this is a jump in the level, and counts as no more in the recent noise. */
#define JUMP 4.0

/* A plain mean until there are enough values for the running one. */
static void follow(double *mean, double value, double periods, uint64_t count)
{
    *mean += (value - *mean) / fmin(periods, (double)count);
}

static const struct outlook_guess *latest(const struct outlook *o)
{
    return &o->pending[o->steps % OUTLOOK_PENDING];
}

/* Scores the forecast whose last period has just ended. */
static void learn(struct outlook *o, double root, uint64_t horizon)
{
    if (o->steps <= horizon)
        return;
    const struct outlook_guess *g = &o->pending[(o->steps - horizon) % OUTLOOK_PENDING];
    double peak = root;
    for (uint64_t back = 1; back < horizon; back++)
        peak = fmax(peak, o->pending[(o->steps - back) % OUTLOOK_PENDING].root);
    double error = peak - g->peak, size = fabs(error);
    for (size_t i = 0; i < OUTLOOK_ERRORS; i++)
        follow(&o->errors[i], i + 1 < OUTLOOK_ERRORS ? fmin(size, JUMP * g->spread) : size, error_periods[i],
               o->steps - horizon);
    /* Calm periods weigh more, up to a point: a flat line says nothing about the next burst. */
    double scale = fmax(g->spread, 0.3 * o->errors[OUTLOOK_ERRORS - 1]), weight = 1 / (scale * scale);
    rolling_learn(&o->peak, &peak_form, g->of_peak, peak - g->base,
                  size > OUTLIER * scale ? weight * OUTLIER * scale / size : weight);
    rolling_learn(&o->spread, &spread_form, g->of_spread, fmin(size, 3 * OUTLIER * scale), weight);
    forecast_errors_add(&o->forecast_errors, error / g->spread);
}

static size_t slot_at(const struct scaler_observation *seen, int ahead, int64_t cycle_ms, size_t slots)
{
    int64_t at_ms = seen->at_ms + DAY_MS + ahead * seen->period_ms - seen->period_ms / 2;
    return (size_t)(at_ms % cycle_ms / (cycle_ms / (int64_t)slots));
}

static void note(struct outlook *o, const struct scaler_observation *seen, double root)
{
    if (o->steps > 1) {
        double spread = o->pending[(o->steps - 1) % OUTLOOK_PENDING].spread;
        follow(&o->jitter, fmin(fabs(root - o->levels[0]), JUMP * spread), JITTER_PERIODS, o->steps - 1);
        for (size_t i = 0; i < OUTLOOK_SHOCKS; i++)
            o->shocks[i] = fmax(shock_fades[i] * o->shocks[i], root - o->levels[2] - OUTLIER * spread);
    }
    for (size_t i = 0; i < OUTLOOK_LEVELS; i++)
        follow(&o->levels[i], root, level_periods[i], o->steps);
    /* They remember about five days, and twelve hours. */
    double minutes = (double)seen->period_ms / MINUTE_MS;
    double *day = &o->by_day[slot_at(seen, 0, DAY_MS, OUTLOOK_DAY_SLOTS)];
    double *hour = &o->by_hour[slot_at(seen, 0, HOUR_MS, OUTLOOK_HOUR_SLOTS)];
    *day += fmin(minutes, 15) / 75 * (root - o->levels[DAY_LEVEL] - *day);
    *hour += fmin(minutes, 1) / 12 * (root - o->levels[HOUR_LEVEL] - *hour);
}

static void forecast(struct outlook *o, const struct scaler_view *v, struct outlook_guess *g)
{
    double *x = g->of_peak, hourly = -INFINITY;
    for (size_t i = 0; i + 1 < OUTLOOK_LEVELS; i++)
        *x++ = o->levels[i] - o->levels[i + 1];
    for (int ahead = 1; ahead <= v->startup + 1; ahead++)
        hourly = fmax(hourly, o->by_hour[slot_at(v->seen, ahead, HOUR_MS, OUTLOOK_HOUR_SLOTS)]);
    *x++ = o->by_day[slot_at(v->seen, v->startup + 1, DAY_MS, OUTLOOK_DAY_SLOTS)];
    *x++ = hourly;
    *x++ = o->errors[1];
    for (size_t i = 0; i < OUTLOOK_SHOCKS; i++)
        *x++ = o->shocks[i];
    g->base = o->levels[OUTLOOK_LEVELS - 1];
    g->peak = fmax(g->base + rolling_predict(&o->peak, &peak_form, g->of_peak), 0);

    x = g->of_spread;
    for (size_t i = 0; i < OUTLOOK_ERRORS; i++)
        *x++ = o->errors[i];
    *x++ = o->jitter;
    *x = o->errors[OUTLOOK_ERRORS - 1] * fmin(g->peak / fmax(g->base, 1e-9), 10);
    /* A rate is never known exactly, least of all at first. */
    double least = g->peak * (0.001 + 0.1 / (double)o->steps) + 0.001 * g->base + 1e-9;
    g->spread = fmax(rolling_predict(&o->spread, &spread_form, g->of_spread), least);
}

void outlook_step(struct outlook *o, const struct scaler_view *v)
{
    double root = sqrt(v->rate);
    o->steps++;
    learn(o, root, (uint64_t)v->startup + 1);
    note(o, v->seen, root);
    struct outlook_guess *g = &o->pending[o->steps % OUTLOOK_PENDING];
    g->root = root;
    forecast(o, v, g);
}

double outlook_expected(const struct outlook *o)
{
    return latest(o)->peak * latest(o)->peak;
}

double outlook_chance(const struct outlook *o, double rate)
{
    return forecast_errors_chance(&o->forecast_errors, (sqrt(rate) - latest(o)->peak) / latest(o)->spread);
}

static double rate_at(const struct outlook *o, double spreads)
{
    double root = fmax(latest(o)->peak + latest(o)->spread * spreads, 0);
    return root * root;
}

double outlook_rate(const struct outlook *o, double chance)
{
    return rate_at(o, forecast_errors_margin(&o->forecast_errors, chance));
}

double outlook_steady_rate(const struct outlook *o, double chance)
{
    return rate_at(o, fmin(forecast_errors_margin(&o->forecast_errors, chance), JUMP));
}

void outlook_keep(struct outlook *o, struct serializer *k)
{
    keep_word(k, &o->steps);
    keep_doubles(k, o->levels, OUTLOOK_LEVELS);
    keep_doubles(k, o->errors, OUTLOOK_ERRORS);
    keep_doubles(k, &o->jitter, 1);
    keep_doubles(k, o->shocks, OUTLOOK_SHOCKS);
    keep_doubles(k, o->by_day, OUTLOOK_DAY_SLOTS);
    keep_doubles(k, o->by_hour, OUTLOOK_HOUR_SLOTS);
    rolling_keep(&o->peak, k);
    rolling_keep(&o->spread, k);
    forecast_errors_keep(&o->forecast_errors, k);
    for (struct outlook_guess *g = o->pending; g < o->pending + OUTLOOK_PENDING; g++) {
        keep_doubles(k, &g->root, 1);
        keep_doubles(k, &g->base, 1);
        keep_doubles(k, &g->peak, 1);
        keep_doubles(k, &g->spread, 1);
        keep_doubles(k, g->of_peak, peak_form.n);
        keep_doubles(k, g->of_spread, spread_form.n);
    }
}
