/* Takes the host whose forecast load over the lease, with the lease on it, is lowest. */
#include <math.h>

#include "common/method/policy/policy.h"

void policy_expect(struct policy_host *host, const struct expected *e)
{
    host->foresees = e != NULL;
    for (size_t span = 0; span < EXPECTED_SPANS; span++)
        for (size_t r = 0; r < EXPECTED_RESOURCES; r++)
            host->expected[span][r] =
                e ? less_or_zero(e->free[span].of[r], host->held.of[r]) : host->free.of[r];
}

/* What is free in all, hour by hour, is interpolated between the spans. */
static double free_over(const struct policy_host *host, enum resource r, int64_t duration_ms)
{
    size_t far = 0;
    while (far + 1 < EXPECTED_SPANS && expected_span_ms[far] < duration_ms)
        far++;
    if (!far || duration_ms >= expected_span_ms[far])
        return (double)host->expected[far][r];
    double near_ms = (double)expected_span_ms[far - 1], far_ms = (double)expected_span_ms[far];
    double share = ((double)duration_ms - near_ms) / (far_ms - near_ms) * far_ms / (double)duration_ms;
    return (1 - share) * (double)host->expected[far - 1][r] + share * (double)host->expected[far][r];
}

/* The host as it should be, on average, while the lease lasts. Other resources stay as they are. */
static struct policy_host foreseen(const struct policy_host *host, const struct demand *d)
{
    struct policy_host then = *host;
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        then.free.of[r] = (uint64_t)free_over(host, r, d->duration_ms);
    return then;
}

static double cost(const struct policy_host *host, const struct demand *d)
{
    struct policy_host then = foreseen(host, d);
    return 1 - policy_share_left(&then, d);
}

static double least_cost(const struct policy_host *low, const struct policy_host *high,
                         const struct demand *d)
{
    struct policy_host emptiest = *high;
    emptiest.total = low->total;
    emptiest.gpus = low->gpus;
    return policy_has_all(low, d) ? cost(&emptiest, d) : -INFINITY;
}

static void explain(const struct policy_host *host, const struct demand *d, struct factors *out)
{
    struct policy_host then = foreseen(host, d);
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        double total = host->total.of[r] ? (double)host->total.of[r] : NAN;
        if (!d->amounts.of[r])
            continue;
        factors_add(out, phrase_of("%s_now", resources[r].name).text, 1 - (double)host->free.of[r] / total);
        factors_add(out, phrase_of("%s_forecast", resources[r].name).text,
                    host->foresees ? 1 - (double)then.free.of[r] / total : NAN);
    }
    factors_add(out, "load_with_lease", cost(host, d));
}

const struct policy policy_forecast = {
    .name = "forecast",
    .cost = cost,
    .least_cost = least_cost,
    .rule = "the host with the lowest forecast load over the lease, counting its leases and this one; a host "
            "that sends no forecast is taken to stay as it is",
    .explain = explain,
};
