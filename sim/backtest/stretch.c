#include "sim/backtest/stretch.h"

#include <math.h>

#include "common/method/quote/window.h"

static bool is_gap(const struct stretch *s, size_t i)
{
    EACH_RESOURCE (r)
        if (s->free[r].n && isnan(s->free[r].free[i]))
            return true;
    return false;
}

struct stretch stretch_of(const struct trace *t, size_t node, int64_t from, int64_t to)
{
    struct stretch s = {0};
    EACH_RESOURCE (r) {
        s.free[r] = series_slice(trace_series(t, &t->nodes[node], r), from, to);
        s.n = GREATER(s.n, s.free[r].n);
    }
    for (size_t i = 0; i < s.n; i++) {
        if (is_gap(&s, i))
            continue;
        struct amounts free = {0};
        EACH_RESOURCE (r)
            free.of[r] = s.free[r].n ? amount_from_slot(s.free[r].free[i]) : 0;
        s.least = s.present++ ? amounts_min(s.least, free) : free;
        s.most = amounts_max(s.most, free);
    }
    return s;
}

size_t stretch_covered(const struct stretch *s, struct amounts need)
{
    /* Most demands are far from the edge. */
    if (amounts_cover(s->least, need))
        return s->present;
    if (!amounts_cover(s->most, need))
        return 0;
    const float *free[RESOURCE_COUNT];
    double wanted[RESOURCE_COUNT];
    size_t tracks = 0, covered = 0;
    EACH_RESOURCE (r) {
        free[tracks] = s->free[r].free;
        wanted[tracks] = (double)need.of[r];
        tracks += s->free[r].n > 0;
    }
    for (size_t i = 0; i < s->n; i++) {
        bool enough = true;
        for (size_t track = 0; track < tracks; track++)
            enough &= free[track][i] >= wanted[track]; /* False in a gap. */
        covered += enough;
    }
    return covered;
}

bool stretch_keeps(const struct stretch *s, size_t covered, double availability)
{
    if (!covered || covered == s->present)
        return covered > 0;
    return s->present - covered <= slots_allowed_short(s->present, availability);
}
