/* Takes the host that would keep the largest share free, which leaves each promise the widest margin. */
#include <math.h>

#include "common/method/policy/policy.h"

static double cost(const struct policy_host *host, const struct demand *d)
{
    return -policy_share_left(host, d);
}

/* By how much the most CPU and the most memory that could be left overstate what one host has left. */
static double overstated(const struct policy_host *low, const struct policy_host *high,
                         const struct demand *d)
{
    const double rounding = 1e-9;
    double apart = 0, either = 0, together = high->room;
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        if (!d->amounts.of[r])
            return 0;
        double left = (double)less_or_zero(high->free.of[r], d->amounts.of[r]) / (double)low->total.of[r];
        apart += left;
        either = GREATER(either, left);
        together -= (double)d->amounts.of[r] / (double)high->total.of[r];
    }
    double excess = apart - GREATER(together, either) - rounding;
    return GREATER(excess, 0);
}

static double least_cost(const struct policy_host *low, const struct policy_host *high,
                         const struct demand *d)
{
    struct policy_host emptiest = *high;
    emptiest.total = low->total;
    emptiest.gpus = low->gpus;
    if (!policy_has_all(low, d))
        return -INFINITY;
    double parts = d->gpus > 0;
    EACH_RESOURCE (r)
        parts += d->amounts.of[r] > 0;
    return cost(&emptiest, d) + overstated(low, high, d) / GREATER(parts, 1);
}

static void explain(const struct policy_host *host, const struct demand *d, struct factors *out)
{
    factors_add(out, "share_left", policy_share_left(host, d));
}

const struct policy policy_spread = {
    .name = "spread",
    .cost = cost,
    .least_cost = least_cost,
    .rule = "the host that would keep the largest share free",
    .explain = explain,
};
