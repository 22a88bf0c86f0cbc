#include "common/api/host/forecast.h"

#include <math.h>
#include <string.h>

static int parse_horizon(const char *text, void *out, struct error *err)
{
    struct horizon *h = out;
    *h = (struct horizon){0};
    if (parse_count(text, &h->steps, err) == 0 || parse_period(text, &h->duration_ms, err) == 0)
        return 0;
    if (strchr(text, ':'))
        return -1;
    return error_set(err, "'%s' is neither a number of steps from 1 up nor a duration such as 4h", text);
}

static int parse_level(const char *text, void *out, struct error *err)
{
    if (parse_share(text, out, err) < 0)
        return -1;
    return *(double *)out > 0 && *(double *)out < 1 ? 0 : error_set(err, "it must lie between 0 and 100%%");
}

const struct option *forecast_request_options(struct forecast_request *f)
{
    const struct option options[LENGTH(f->options)] = {
        {"--horizon", "N", parse_horizon, &f->horizon, "How far ahead: steps, or a duration",
         .fallback = "12"},
        {"--step", "DURATION", parse_period, &f->step_ms, .help = "Average to longer steps first"},
        {"--method", "NAME", parse_forecaster, &f->method,
         "ogive, seasonal, arima, lstm, critic, inverse_error, last or yesterday", .fallback = "ogive"},
        {"--level", "SHARE", parse_level, &f->level, "What the interval should hold", .fallback = "95%"},
    };
    return memcpy(f->options, options, sizeof options);
}

int forecast_request_apply(const struct forecast_request *f, struct readings *r,
                           struct forecast_report_terms *out, struct error *err)
{
    if (f->step_ms && readings_coarsen(r, f->step_ms, err) < 0)
        return -1;
    double steps =
        f->horizon.steps ? f->horizon.steps : ceil((double)f->horizon.duration_ms / SECOND_MS / r->step_s);
    if (steps > FORECAST_HORIZON_MAX)
        return error_set(err, "the horizon is %.0f steps, and the most is %d; shorten it, or lengthen --step",
                         steps, FORECAST_HORIZON_MAX);
    *out = (struct forecast_report_terms){f->method, (size_t)fmax(steps, 1), f->level};
    return 0;
}
