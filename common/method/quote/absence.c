#include "common/method/quote/absence.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/vec.h"

#define SLACK_MS (2 * HOUR_MS)

struct gap {
    size_t from, to;
};

typedef VEC(struct gap) gap_list;

static bool is_near_multiple(int64_t apart_ms, int64_t period_ms)
{
    return apart_ms >= period_ms - SLACK_MS && (apart_ms + SLACK_MS) % period_ms <= 2 * SLACK_MS;
}

/* It begins at the hour of two others, or at that of one other on the same weekday. */
static bool recurs(const gap_list *all, const struct gap *g, int64_t slot_ms)
{
    int evidence = 0;
    VEC_EACH (other, all) {
        int64_t apart_ms = llabs((int64_t)other->from - (int64_t)g->from) * slot_ms;
        evidence += is_near_multiple(apart_ms, DAY_MS) + is_near_multiple(apart_ms, 7 * DAY_MS);
    }
    return evidence >= 2;
}

bool absence_is_usual(struct series s, int64_t slot)
{
    for (int64_t day = 1; day <= 14; day++) {
        int64_t then = slot - day * DAY_MS / SECOND_MS / s.slot_s;
        if (then >= s.end - (int64_t)s.n && then < s.end && !(series_at(s, then) > 0))
            return true;
    }
    return false;
}

float *absence_fill(struct series s)
{
    int64_t slot_ms = s.slot_s * SECOND_MS;
    SCOPED(vec_free) gap_list gaps = {0};
    for (size_t from = 1, to; from < s.n; from = to + 1) {
        for (to = from; to < s.n && isnan(s.free[to]);)
            to++;
        int64_t length_ms = (int64_t)(to - from) * slot_ms;
        if (length_ms >= ABSENCE_SHORTEST_MS && length_ms <= ABSENCE_LONGEST_MS && !isnan(s.free[from - 1]))
            VEC_PUSH(&gaps, (struct gap){from, to});
    }
    float *filled = NULL;
    VEC_EACH (g, &gaps) {
        if (!recurs(&gaps, g, slot_ms))
            continue;
        filled = filled ? filled : alloc_copy(s.free, s.n * sizeof *s.free);
        memset(filled + g->from, 0, (g->to - g->from) * sizeof *filled);
    }
    return filled;
}
