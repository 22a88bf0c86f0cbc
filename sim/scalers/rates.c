#include "sim/scalers/rates.h"

#include <math.h>

#include "common/api/host/series_file.h"

#define REQUESTS_MOST 1e13

static int check(const struct readings *in, struct error *err)
{
    double days = (double)in->n * in->step_s / 86400;
    if (days > RATES_DAYS_MOST)
        return error_set(err, "it spans %.0f days, and %d is the most; are its times in seconds?", days,
                         RATES_DAYS_MOST);
    for (size_t i = 0; i < in->n; i++)
        if (in->values[i] < 0 || in->values[i] > REQUESTS_MOST)
            return error_set(err, "%s at time %s: %g is not from 0 to %g", in->name,
                             readings_time_shown(in, i).text, in->values[i], REQUESTS_MOST);
    return 0;
}

/* Adds a row's requests to the minutes that it covers, from and to a time in minutes. */
static void spread(struct rates *r, double requests, double from, double to)
{
    for (size_t minute = (size_t)from; minute < r->n && (double)minute < to; minute++)
        r->requests[minute] +=
            requests * ((fmin(to, (double)minute + 1) - fmax(from, (double)minute)) / (to - from));
}

static void fill(const struct readings *in, int64_t outage_ms, struct rates *r)
{
    double each = in->step_s / 60;
    r->start_s = (int64_t)fmax(fmin(readings_time(in, 0), 1e12), -1e12);
    r->n = (size_t)((double)in->n * each + 1e-6);
    r->requests = alloc_array(r->n, sizeof *r->requests);
    for (size_t i = 0, gap = 0; i < in->n; i++) {
        if (isnan(in->values[i])) {
            gap++;
            continue;
        }
        if (gap && (double)gap * in->step_s * SECOND_MS >= (double)outage_ms)
            for (size_t minute = (size_t)ceil((double)(i - gap) * each); minute < (size_t)((double)i * each);
                 minute++)
                r->requests[minute] = NAN;
        gap = 0;
        spread(r, in->values[i], (double)i * each, (double)(i + 1) * each);
    }
    for (size_t minute = 0; minute < r->n; minute++) {
        r->outage += isnan(r->requests[minute]) ? 1 : 0;
        r->peak = fmax(r->peak, r->requests[minute]);
    }
}

/* The middle in time, unless outages would leave either half under a quarter of the minutes. */
static size_t halve(const struct rates *r)
{
    size_t known = r->n - r->outage, before = 0, half = 0;
    for (; before < known / 4 || (half < r->n / 2 && before < known - known / 4); half++)
        before += isnan(r->requests[half]) ? 0 : 1;
    return half;
}

static int arrange(const struct readings *in, int64_t outage_ms, struct rates *r, struct error *err)
{
    if (check(in, err) < 0)
        return -1;
    fill(in, outage_ms, r);
    if (r->n - r->outage < RATES_MINUTES_LEAST)
        return error_set(err, "it covers %zu minute%s, and needs %d or more; times are seconds or dates",
                         r->n - r->outage, plural(r->n - r->outage), RATES_MINUTES_LEAST);
    if (r->peak < 1e-6)
        return error_set(err, "it has no requests, so there is no peak to size a replica by");
    r->half = halve(r);
    r->remarks = in->remarks;
    return 0;
}

int rates_read(const struct rates_file *file, struct rates *out, struct error *err)
{
    SCOPED(readings_free) struct readings in = {0};
    *out = (struct rates){0};
    if (series_file_read(file->path, file->time_column, file->value_column, &in, err) < 0)
        return -1;
    int result = arrange(&in, file->outage_ms, out, err) < 0 ? error_wrap(err, "%s", file->path) : 0;
    if (result < 0) {
        free(out->requests);
        out->requests = NULL;
    }
    return result;
}
