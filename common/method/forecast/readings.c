#include "common/method/forecast/readings.h"

#include <math.h>
#include <time.h>

#define DAY_S 86400.0
#define MONTH_S (30.44 * DAY_S)

void remarks_add(struct remarks *r, struct phrase remark)
{
    if (r->n < REMARKS_MAX)
        r->items[r->n++] = remark;
}

static int by_time(const void *left, const void *right)
{
    const struct reading *a = left, *b = right;
    return a->time_s != b->time_s ? COMPARE(a->time_s, b->time_s) : COMPARE(a->line, b->line);
}

/* The mean of the shortest common distances, which sees through gaps, jitter and the lengths of months. */
static double find_step(const struct reading *rows, size_t n)
{
    SCOPED(vec_free) VEC(double) distances = {0};
    for (size_t i = 1; i < n; i++)
        if (rows[i].time_s > rows[i - 1].time_s)
            VEC_PUSH(&distances, rows[i].time_s - rows[i - 1].time_s);
    if (!distances.n)
        return 1;
    VEC_SORT(&distances, compare_doubles);
    double common = distances.items[distances.n / 4], sum = 0, count = 0;
    VEC_EACH (d, &distances)
        if (*d >= common / 1.5 && *d <= common * 1.5)
            sum += *d, count++;
    static const double units[] = {DAY_S, 3600, 60, 1, 0.001};
    double step = sum / count;
    for (size_t i = 0; i < LENGTH(units); i++)
        if (step < 25 * units[i] && fabs(round(step / units[i]) * units[i] - step) < 0.02 * step)
            return round(step / units[i]) * units[i];
    return fabs(round(step) - step) < 0.02 * step ? round(step) : step;
}

static int check_gaps(const struct reading *rows, size_t n, double step, struct error *err)
{
    double steps = (rows[n - 1].time_s - rows[0].time_s) / step;
    if (steps < fmin(READINGS_MAX, fmax(50 * (double)n, 1000)))
        return 0;
    size_t widest = 1;
    for (size_t i = 2; i < n; i++)
        if (rows[i].time_s - rows[i - 1].time_s > rows[widest].time_s - rows[widest - 1].time_s)
            widest = i;
    return error_set(err,
                     "%zu values span %.0f steps, which is too many; the widest gap is between the times on "
                     "lines %zu and %zu",
                     n, steps, rows[widest - 1].line, rows[widest].line);
}

/* A few, as when clocks go back, are averaged. Many are a sign of several series in one file. */
static int check_repeats(const struct reading *rows, size_t n, struct error *err)
{
    size_t conflicts = 0, first = 0;
    for (size_t i = 1; i < n; i++)
        if (rows[i].time_s == rows[i - 1].time_s && rows[i].value != rows[i - 1].value && !conflicts++)
            first = i;
    if (3 * conflicts <= n)
        return 0;
    return error_set(err,
                     "%zu of %zu rows repeat a time with another value, as lines %zu and %zu do; keep one "
                     "series in the file",
                     conflicts, n, rows[first - 1].line, rows[first].line);
}

/* Each row is placed from the one before, so that a clock that drifts makes no gaps. */
static void place_rows(const struct reading *rows, size_t n, struct readings *out)
{
    VEC(double) values = {0};
    size_t merged = 0;
    for (size_t i = 0, next; i < n; i = next) {
        double sum = 0;
        for (next = i; next < n && (next == i || rows[next].time_s - rows[i].time_s < out->step_s / 2);
             next++)
            sum += rows[next].value;
        for (long gap = i ? lround((rows[i].time_s - out->last_s) / out->step_s) : 1; gap > 1; gap--)
            VEC_PUSH(&values, NAN);
        VEC_PUSH(&values, sum / (double)(next - i));
        merged += next - i - 1;
        out->last_s = rows[i].time_s;
    }
    out->values = values.items;
    out->n = values.n;
    if (merged)
        remarks_add(&out->remarks,
                    phrase_of("Rows that share a step were averaged, which leaves %zu fewer.", merged));
}

static struct tm date_of(double time_s)
{
    struct tm t = {0};
    gmtime_r(&(time_t){llround(time_s)}, &t);
    return t;
}

/* Months differ in length, so even steps would name one twice and skip another. */
static void find_months(const struct reading *rows, size_t n, struct readings *r)
{
    if (r->step_s < 27 * DAY_S || r->step_s > 370 * DAY_S || rows[0].time_s < -1e11 || r->last_s > 1e11)
        return;
    int day = date_of(r->last_s).tm_mday;
    bool same_day = day <= 28, ends = true;
    for (size_t i = 0; i < n; i++) {
        same_day &= date_of(rows[i].time_s).tm_mday == day;
        ends &= date_of(rows[i].time_s + DAY_S).tm_mday == 1;
    }
    r->months = same_day || ends ? (int)lround(r->step_s / MONTH_S) : 0;
    r->month_ends = ends;
}

int readings_from_rows(struct reading *rows, size_t n, struct readings *out, struct error *err)
{
    *out = (struct readings){.unit = "", .most = INFINITY};
    sort(rows, n, sizeof *rows, by_time);
    out->step_s = find_step(rows, n);
    size_t known = 0;
    for (size_t i = 0; i < n; i++)
        if (!isnan(rows[i].value))
            rows[known++] = rows[i];
    if (!known)
        return error_set(err, "no row has a value");
    if (check_gaps(rows, known, out->step_s, err) < 0 || check_repeats(rows, known, err) < 0)
        return -1;
    place_rows(rows, known, out);
    out->dated = rows[0].time_s > 1e8 && out->last_s < 1e11;
    find_months(rows, known, out);
    return 0;
}

int readings_from_host(const struct slots *parts, size_t n, struct amounts size, enum resource r,
                       struct readings *out, struct error *err)
{
    static const char *const units[RESOURCE_COUNT] = {"cores", "bytes", "bytes", "bit/s"};
    *out = (struct readings){.unit = units[r], .most = (double)size.of[r] / resources[r].per_unit};
    TEXT_COPY(out->name, phrase_of("%s in use", resources[r].name).text);
    if (!size.of[r])
        return error_set(err, "it does not measure %s", resources[r].name);
    struct history h = n ? history_join(parts, n) : history_start(1, 0);
    struct series s = history_series(&h, r);
    while (s.n && isnan(s.free[s.n - 1]))
        s.n--, s.end--;
    out->values = alloc_array(out->n = s.n, sizeof *out->values);
    for (size_t i = 0; i < s.n; i++)
        out->values[i] = isnan(s.free[i]) ? NAN : fmax(out->most - s.free[i] / resources[r].per_unit, 0);
    out->step_s = s.slot_s;
    out->last_s = (double)(s.end - 1) * s.slot_s;
    out->dated = out->last_s > 1e8;
    out->replayed = !out->dated;
    history_free(&h);
    return s.n ? 0 : error_set(err, "it has no finished slot of history yet");
}

int readings_coarsen(struct readings *r, int64_t step_ms, struct error *err)
{
    double ratio = (double)step_ms / SECOND_MS / r->step_s;
    if (ratio < 0.5 || fabs(ratio - round(ratio)) > 1e-6 * ratio)
        return error_set(err, "a step of %s is no multiple of the series' own, %s",
                         format_duration(step_ms).text, readings_step_shown(r).text);
    size_t width = (size_t)fmin(round(ratio), (double)r->n), n = (r->n - 1) / width + 1;
    for (size_t i = 0; i < n; i++)
        r->values[i] =
            curve_mean(curve_last(curve_first(readings_curve(r), r->n - (n - 1 - i) * width), width));
    r->last_s -= (round(ratio) - 1) * r->step_s;
    r->step_s *= round(ratio);
    r->n = n;
    r->months = 0;
    return 0;
}

void readings_free(struct readings *r)
{
    free(r->values);
    *r = (struct readings){0};
}

struct curve readings_curve(const struct readings *r)
{
    return (struct curve){r->values, r->n,
                          r->step_s <= DAY_S ? curve_day(llround(r->step_s * SECOND_MS)) : 0};
}

double readings_time(const struct readings *r, size_t index)
{
    double steps = (double)index + 1 - (double)r->n, shift_s = r->month_ends ? DAY_S : 0;
    if (!r->months)
        return r->last_s + steps * r->step_s;
    struct tm t = date_of(r->last_s + shift_s);
    t.tm_mon += (int)steps * r->months;
    return (double)timegm(&t) - shift_s;
}

struct phrase readings_time_shown(const struct readings *r, size_t index)
{
    struct phrase text = phrase_of("%.12g", readings_time(r, index));
    struct tm t;
    if (!(r->dated || r->replayed) || fabs(readings_time(r, index)) > 1e11 ||
        !gmtime_r(&(time_t){llround(readings_time(r, index))}, &t))
        return text;
    if (r->replayed)
        return phrase_of("%.0fd %02d:%02d%s", floor(readings_time(r, index) / DAY_S), t.tm_hour, t.tm_min,
                         r->step_s < 60 ? phrase_of(":%02d", t.tm_sec).text : "");
    strftime(text.text, sizeof text.text, "%Y-%m-%d %H:%M:%S", &t);
    text.text[r->step_s >= DAY_S ? 10 : r->step_s >= 60 ? 16 : 19] = '\0';
    return text;
}

struct phrase readings_step_shown(const struct readings *r)
{
    if (r->dated && r->months)
        return phrase_of("%d month%s", r->months, plural((size_t)r->months));
    return (r->dated || r->replayed) && r->step_s >= 0.001 ? format_duration(llround(r->step_s * SECOND_MS))
                                                           : phrase_of("%.6g", r->step_s);
}
