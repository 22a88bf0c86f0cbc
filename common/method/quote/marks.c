#include "common/method/quote/marks.h"

#include <math.h>
#include <string.h>

enum { BEFORE_S = 900 };

static float least_of(struct series s)
{
    float least = NAN;
    for (size_t i = 0; i < s.n; i++)
        least = fminf(least, s.free[i]);
    return least;
}

void marks_measure(struct marks *m, struct window *w, const struct question *q)
{
    int64_t width = q->width;
    int64_t slot_s = w->series.slot_s, end = w->series.end, hour_s = HOUR_MS / SECOND_MS;
    int64_t hours = ((int64_t)w->series.n * slot_s + hour_s - 1) / hour_s;
    m->n = (int)LESSER(hours + 1, MARKS_MAX);
    m->span = (int)LESSER(((q->lead + width) * slot_s + hour_s - 1) / hour_s, MARKS_MAX);
    m->hours = (int)LESSER((width * slot_s + hour_s - 1) / hour_s, MARKS_MAX);
    m->change_hours = (int)lround((double)q->change.by_s / (double)hour_s);
    m->changed = 0;
    m->starts_now = !q->lead;
    for (int i = 0; i < m->n; i++) {
        m->slot[i] = end - (m->n - 1 - i) * hour_s / slot_s;
        m->level[i] = NAN;
        m->before[i] =
            least_of(series_slice(w->series, m->slot[i] - GREATER(BEFORE_S / slot_s, 1), m->slot[i]));
        int64_t start = m->slot[i] + q->lead;
        m->changed += start * slot_s < q->change.at_s;
        if (start + width > end)
            continue;
        window_move(w, start, start + width);
        if (4 * (int64_t)window_present(w) >= 3 * width)
            m->level[i] = (float)window_sustained(w, q->availability);
    }
}

int marks_days_before(const struct marks *m, int mark, int days)
{
    int then = mark - days * MARKS_PER_DAY;
    return mark >= m->changed && then < m->changed ? then + m->change_hours : then;
}

void ranking_add(struct ranking *r, float value)
{
    if (isnan(value))
        return;
    int at = r->n++;
    for (; at > 0 && r->value[at - 1] > value; at--)
        r->value[at] = r->value[at - 1];
    r->value[at] = value;
}

void ranking_remove(struct ranking *r, float value)
{
    for (int at = 0; at < r->n; at++) {
        if (r->value[at] == value) {
            r->n--;
            memmove(&r->value[at], &r->value[at + 1], (size_t)(r->n - at) * sizeof *r->value);
            return;
        }
    }
}

float ranking_quantile(const struct ranking *r, float share)
{
    if (!r->n)
        return NAN;
    float position = share * (float)(r->n - 1);
    int below = (int)position, above = LESSER(below + 1, r->n - 1);
    return r->value[below] + (position - (float)below) * (r->value[above] - r->value[below]);
}

float ranking_median(const struct ranking *r)
{
    return ranking_quantile(r, 0.5F);
}

void marks_same_time(const struct marks *m, const float *values, int mark, int lag, struct ranking *out)
{
    out->n = 0;
    int days = lag <= 2 * MARKS_PER_DAY ? 7 : 7 + lag / MARKS_PER_DAY;
    for (int day = 1, then; day <= days && (then = marks_days_before(m, mark, day)) >= 0; day++)
        if (then + lag <= mark)
            ranking_add(out, values[then]);
}
