/* The method of Giannoutakis et al. (2021): the hardware type with the highest Suitability Index, scaled by
 * psi, and within it the host with the highest index of its own. */
#include <math.h>

#include "common/method/policy/policy.h"

/* The paper gives work without accelerators to plain servers only. Here it may go anywhere, so the speed of
 * accelerators that it leaves idle is taken out of the index. */
static double scale(const struct rating *r, const struct totals *p, const struct demand *d)
{
    return d->gpus ? rating_psi(r, d) : p->speed / (p->speed + p->gpu_speed);
}

static double merit(const struct hardware_type *type, const struct demand *d)
{
    struct rating r = hardware_type_rating(type);
    return type->index * scale(&r, &type->totals, d);
}

static struct totals own_totals(const struct policy_host *host)
{
    return totals_of(&host->rating, host->total.of[RESOURCE_CPU], host->free.of[RESOURCE_CPU], host->gpus,
                     host->gpus_free);
}

static double cost(const struct policy_host *host, const struct demand *d)
{
    if (!host->type || !rating_covers(&host->rating, d))
        return POLICY_UNRATED * (1 - POLICY_TIE * policy_share_left(host, d));
    struct totals own = own_totals(host);
    return 1 / (merit(host->type, d) + POLICY_TIE * totals_index(&own) * scale(&host->rating, &own, d));
}

static void explain(const struct policy_host *host, const struct demand *d, struct factors *out)
{
    bool known = host->type && rating_covers(&host->rating, d);
    struct totals own = own_totals(host);
    factors_add(out, "type_index", known ? host->type->index : NAN);
    factors_add(out, "psi", known ? rating_psi(&host->rating, d) : NAN);
    factors_add(out, "scaled_index", known ? merit(host->type, d) : NAN);
    factors_add(out, "host_index", known ? totals_index(&own) : NAN);
}

/* Every lease moves the cost of all hosts of its type, so no bound would last. */
const struct policy policy_suitability = {
    .name = "suitability",
    .cost = cost,
    .rule =
        "the hardware type with the highest Suitability Index (work a joule) scaled by psi, then the host "
        "with the highest index of its own; hosts with unknown figures go last",
    .explain = explain,
    .merit = merit,
};
