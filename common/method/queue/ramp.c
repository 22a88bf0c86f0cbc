#include "common/method/queue/ramp.h"

#include <math.h>

/* What is left when rates that cancel have been added up. */
#define ROUNDING 1e-6

void ramp_add(struct ramp *r, double at, double change)
{
    VEC_PUSH(&r->steps, (struct ramp_step){at, change, 0});
}

static int earliest_first(const void *left, const void *right)
{
    return COMPARE(((const struct ramp_step *)left)->at, ((const struct ramp_step *)right)->at);
}

void ramp_close(struct ramp *r)
{
    VEC_SORT(&r->steps, earliest_first);
    size_t n = 0;
    double rate = 0;
    VEC_EACH (change, &r->steps) {
        struct ramp_step last = n ? r->steps.items[n - 1] : (struct ramp_step){.at = change->at};
        rate += change->rate;
        n += !n || change->at > last.at;
        r->steps.items[n - 1] = (struct ramp_step){change->at, rate > ROUNDING ? rate : 0,
                                                   last.sum + last.rate * (change->at - last.at)};
    }
    r->steps.n = n;
}

/* How many steps have begun by `at`, with less than `sum`. */
static size_t steps_before(const struct ramp *r, double at, double sum)
{
    size_t low = 0, high = r->steps.n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (r->steps.items[middle].at <= at && r->steps.items[middle].sum < sum)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double ramp_rate(const struct ramp *r, double at)
{
    size_t n = steps_before(r, at, INFINITY);
    return n ? r->steps.items[n - 1].rate : 0;
}

double ramp_sum(const struct ramp *r, double at)
{
    size_t n = steps_before(r, at, INFINITY);
    const struct ramp_step *s = n ? &r->steps.items[n - 1] : NULL;
    return s ? s->sum + s->rate * (at - s->at) : 0;
}

double ramp_reach(const struct ramp *r, double sum, double least_rate)
{
    for (size_t i = less_or_zero(steps_before(r, INFINITY, sum), 1); i < r->steps.n; i++) {
        const struct ramp_step *s = &r->steps.items[i];
        if (s->rate <= 0 || s->rate < least_rate - ROUNDING)
            continue;
        double at = s->at + fmax(sum - s->sum, 0) / s->rate;
        if (i + 1 == r->steps.n || at < s[1].at)
            return at;
    }
    return INFINITY;
}

void ramp_free(struct ramp *r)
{
    VEC_FREE(&r->steps);
}
