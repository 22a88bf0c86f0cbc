#include "common/method/quote/total.h"

#include <math.h>

#include "common/base/alloc.h"

static float free_in(struct series s, size_t index)
{
    return isnan(s.free[index]) ? 0 : s.free[index];
}

/* For a slot that is `early` before its first. */
static float on_first_day(struct series s, size_t early)
{
    size_t day = GREATER(LESSER((size_t)(DAY_MS / SECOND_MS / s.slot_s), s.n), 1);
    return free_in(s, (day - early % day) % day);
}

static float at_age(struct series s, size_t age)
{
    return !s.n ? 0 : age <= s.n ? free_in(s, s.n - age) : on_first_day(s, age - s.n);
}

void total_add(struct total *t, struct series host)
{
    for (; host.n && isnan(host.free[0]); host.n--)
        host.free++;
    size_t n = GREATER(t->series.n, host.n);
    float *sum = n > t->series.n ? alloc_array(n, sizeof *sum) : t->free;
    for (size_t age = 1; age <= n; age++)
        sum[n - age] = at_age(t->series, age) + at_age(host, age);
    if (sum != t->free)
        free(t->free);
    *t = (struct total){sum, {sum, n, host.end, host.slot_s}};
}

void total_free(struct total *t)
{
    free(t->free);
    *t = (struct total){0};
}
