/* Takes the hardware on which a unit of work adds the fewest joules. Idle power is left out, as it is drawn
 * wherever the work goes. */
#include <math.h>

#include "common/method/policy/policy.h"

static double added_watts(const struct rating *r, double host_cores, const struct demand *d)
{
    double watts = r->busy_watts / host_cores * rating_cores(d) + demand_rho(d) * r->gpu_busy_watts * d->gpus;
    return GREATER(watts, FIGURE_LEAST);
}

static double cores_of(const struct policy_host *host)
{
    return (double)host->total.of[RESOURCE_CPU] / 1000;
}

static double joules(const struct policy_host *host, const struct demand *d)
{
    if (!rating_covers(&host->rating, d))
        return POLICY_UNRATED;
    return added_watts(&host->rating, cores_of(host), d) / rating_speed(&host->rating, d);
}

/* An accelerator is of no use without cores beside it. So work that needs none keeps away from them, and
 * otherwise the host that keeps the most cores goes first. */
static double crowding(const struct policy_host *host, const struct demand *d)
{
    double left = (double)less_or_zero(host->free.of[RESOURCE_CPU], d->amounts.of[RESOURCE_CPU]);
    return (d->gpus ? 0 : host->gpus_free) + 1 -
           LESSER(left / GREATER((double)host->total.of[RESOURCE_CPU], 1), 1);
}

static double cost(const struct policy_host *host, const struct demand *d)
{
    return joules(host, d) * (1 + POLICY_TIE * crowding(host, d));
}

static double least_cost(const struct policy_host *low, const struct policy_host *high,
                         const struct demand *d)
{
    struct policy_host thriftiest = {.total = high->total, .rating = low->rating};
    struct policy_host emptiest = {.total = low->total, .free = high->free, .gpus_free = low->gpus_free};
    thriftiest.rating.speed = high->rating.speed;
    thriftiest.rating.gpu_speed = high->rating.gpu_speed;
    return joules(&thriftiest, d) * (1 + POLICY_TIE * crowding(&emptiest, d));
}

static double merit(const struct hardware_type *type, const struct demand *d)
{
    struct rating r = hardware_type_rating(type);
    return rating_speed(&r, d) / added_watts(&r, type->totals.cores / type->hosts, d);
}

static void explain(const struct policy_host *host, const struct demand *d, struct factors *out)
{
    const struct rating *r = &host->rating;
    bool known = rating_covers(r, d);
    factors_add(out, "added_watts", known ? added_watts(r, cores_of(host), d) : NAN);
    factors_add(out, "speed", known ? rating_speed(r, d) : NAN);
    factors_add(out, "psi", known ? rating_psi(r, d) : NAN);
    factors_add(out, "joules_per_work", known ? joules(host, d) : NAN);
    factors_add(out, "crowding", crowding(host, d));
}

const struct policy policy_energy = {
    .name = "energy",
    .cost = cost,
    .least_cost = least_cost,
    .rule = "the fewest added joules for a unit of work, then the least crowding (free accelerators that it "
            "would not use, plus the share of cores taken); hosts with unknown figures go last",
    .explain = explain,
    .merit = merit,
};
