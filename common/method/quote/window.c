#include "common/method/quote/window.h"

#include <math.h>

#include "common/base/alloc.h"

enum { GAP = WINDOW_STEPS };

struct window *window_create(struct series s)
{
    struct window *w = alloc_array(1, sizeof *w);
    float peak = 1;
    for (size_t i = 0; i < s.n; i++)
        peak = GREATER(s.free[i], peak);
    w->series = s;
    w->per_step = (double)peak / (WINDOW_STEPS - 1);
    w->steps = alloc_resize(NULL, s.n, sizeof *w->steps);
    double per_amount = (1 + 1e-12) / w->per_step; /* So that the peak itself is not rounded down. */
    for (size_t i = 0; i < s.n; i++) {
        double step = s.free[i] * per_amount;
        w->steps[i] = (uint16_t)(isnan(step) ? GAP : GREATER(step, 0));
    }
    return w;
}

void window_destroy(struct window *w)
{
    free(w->steps);
    free(w);
}

static size_t index_of(const struct window *w, int64_t slot)
{
    int64_t index = slot - (w->series.end - (int64_t)w->series.n);
    return index < 0 ? 0 : LESSER((size_t)index, w->series.n);
}

static void count(struct window *w, size_t from, size_t to, int change)
{
    for (size_t i = from; i < to; i++) {
        w->fine[w->steps[i]] += (uint32_t)change;
        w->coarse[w->steps[i] / WINDOW_FAN] += (uint32_t)change;
    }
}

void window_move(struct window *w, int64_t from_slot, int64_t to_slot)
{
    size_t from = index_of(w, from_slot), to = GREATER(index_of(w, to_slot), from);
    if (from < w->from || to < w->to || from >= w->to) {
        count(w, w->from, w->to, -1);
        w->from = w->to = from;
    }
    count(w, w->to, to, 1);
    count(w, w->from, from, -1);
    w->from = from;
    w->to = to;
}

size_t window_present(const struct window *w)
{
    return w->to - w->from - w->fine[GAP];
}

size_t slots_allowed_short(size_t slots, double availability)
{
    size_t allowed = (size_t)((1 - availability) * (double)slots + 1e-9);
    return slots ? LESSER(allowed, slots - 1) : 0;
}

static double mean_of(const struct window *w)
{
    double sum = 0;
    for (size_t i = w->from; i < w->to; i++)
        sum += w->steps[i] == GAP ? 0 : w->series.free[i];
    return sum / (double)window_present(w);
}

double window_sustained(const struct window *w, double availability)
{
    size_t present = window_present(w);
    if (!present)
        return NAN;
    if (availability == ON_AVERAGE)
        return mean_of(w);
    /* From the top, because most hosts spend most of their time near it. */
    size_t above = present - 1 - slots_allowed_short(present, availability), group = WINDOW_FAN - 1;
    for (; w->coarse[group] <= above; group--)
        above -= w->coarse[group];
    size_t step = group * WINDOW_FAN + WINDOW_FAN - 1;
    for (; w->fine[step] <= above; step--)
        above -= w->fine[step];
    return (double)step * w->per_step;
}
