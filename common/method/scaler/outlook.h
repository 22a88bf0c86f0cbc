/* outlook.h: the odds of each peak rate between now and when a new replica could serve. It learns as it goes,
 * in constant time and memory, and has no unit of its own. It works on the root of the rate, in which counts
 * are about as noisy by night as by day. Zero has seen nothing. */
#pragma once

#include "common/method/scaler/forecast_errors.h"
#include "common/method/scaler/method.h"
#include "common/method/scaler/rolling.h"

enum {
    OUTLOOK_LEVELS = 8,
    OUTLOOK_ERRORS = 4,
    OUTLOOK_SHOCKS = 3,
    OUTLOOK_PENDING = SCALER_STARTUP_MAX + 1,
    OUTLOOK_DAY_SLOTS = 96,
    OUTLOOK_HOUR_SLOTS = 60,
};

/* A forecast, kept until its periods have passed. */
struct outlook_guess {
    double root; /* Seen in the period that it was made after. */
    double base, peak, spread;
    double of_peak[ROLLING_MAX], of_spread[ROLLING_MAX];
};

struct outlook {
    uint64_t steps;
    double levels[OUTLOOK_LEVELS]; /* Running means, from the last value to one of many hours. */
    double errors[OUTLOOK_ERRORS]; /* Running means of the size of the error, likewise. */
    double jitter;                 /* And of the change from one period to the next. */
    double
        shocks[OUTLOOK_SHOCKS]; /* What is left of the last jump beyond the noise, fading at three speeds. */
    double by_day[OUTLOOK_DAY_SLOTS],
        by_hour[OUTLOOK_HOUR_SLOTS]; /* How far it tends to be from its level. */
    struct rolling peak, spread;
    struct forecast_errors forecast_errors;
    struct outlook_guess pending[OUTLOOK_PENDING];
};

/* Takes the period's rate, and forecasts anew. The rest answer from that forecast. */
void outlook_step(struct outlook *o, const struct scaler_view *v);
double outlook_expected(const struct outlook *o);
/* The chance of a peak above `rate`, and the reverse. */
double outlook_chance(const struct outlook *o, double rate);
double outlook_rate(const struct outlook *o, double chance);
/* The same as outlook_rate(), but blind to jumps: a short history cannot tell how rare they are. */
double outlook_steady_rate(const struct outlook *o, double chance);
void outlook_keep(struct outlook *o, struct serializer *k);
