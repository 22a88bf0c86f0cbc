/* Fills hosts that already have leases, the fullest first, so that whole hosts stay free. */
#include "common/method/policy/policy.h"

static bool is_in_use(const struct policy_host *host)
{
    return !amounts_equal(host->held, (struct amounts){0}) || host->gpus_free < host->gpus;
}

static double cost(const struct policy_host *host, const struct demand *d)
{
    return policy_share_left(host, d) + (is_in_use(host) ? 0 : 1);
}

static double least_cost(const struct policy_host *low, const struct policy_host *high,
                         const struct demand *d)
{
    struct policy_host fullest = *high;
    fullest.free = low->free;
    fullest.gpus_free = low->gpus_free;
    return policy_has_all(low, d) ? cost(&fullest, d) : 0;
}

static void explain(const struct policy_host *host, const struct demand *d, struct factors *out)
{
    factors_add(out, "in_use", is_in_use(host));
    factors_add(out, "share_left", policy_share_left(host, d));
}

const struct policy policy_pack = {
    .name = "pack",
    .cost = cost,
    .least_cost = least_cost,
    .rule = "hosts that have leases, and of those the one that would keep the smallest share free",
    .explain = explain,
};
