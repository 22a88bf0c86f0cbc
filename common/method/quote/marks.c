#include "common/method/quote/marks.h"

#include <math.h>
#include <string.h>

void marks_measure(struct marks *m, struct window *w, int64_t width, double availability)
{
    int64_t slot_s = w->series.slot_s, end = w->series.end, hour_s = HOUR_MS / SECOND_MS;
    int64_t hours = ((int64_t)w->series.n * slot_s + hour_s - 1) / hour_s;
    m->n = (int)LESSER(hours + 1, MARKS_MAX);
    m->span = (int)LESSER((width * slot_s + hour_s - 1) / hour_s, MARKS_MAX);
    for (int i = 0; i < m->n; i++) {
        m->slot[i] = end - (m->n - 1 - i) * hour_s / slot_s;
        m->level[i] = NAN;
        if (m->slot[i] + width > end)
            continue;
        window_move(w, m->slot[i], m->slot[i] + width);
        if (4 * (int64_t)window_present(w) >= 3 * width)
            m->level[i] = (float)window_sustained(w, availability);
    }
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

void marks_same_time(const float *values, int mark, int lag, struct ranking *out)
{
    out->n = 0;
    for (int day = 1; day <= 7 && day * MARKS_PER_DAY <= mark; day++)
        if (day * MARKS_PER_DAY >= lag)
            ranking_add(out, values[mark - day * MARKS_PER_DAY]);
}
