#include <math.h>

#include "sim/energy/farm.h"

static bool may_fit(const struct farm_most *most, const struct demand *d)
{
    return (d->gpus ? most->cpu_beside_gpu : most->cpu) >= d->amounts.of[RESOURCE_CPU] &&
           most->memory >= d->amounts.of[RESOURCE_MEMORY] && most->gpus >= d->gpus;
}

/* The first server from `from` up that fits, or one at or past `end`. */
static size_t next_fit(const struct farm *f, size_t from, size_t end, const struct demand *d)
{
    size_t at = f->leaves + from, width = 1;
    while (from < end) {
        if (width > 1 && may_fit(&f->tree[at], d)) {
            at *= 2;
            width /= 2;
        } else if (width == 1 && farm_fits(f, (uint32_t)from, d)) {
            break;
        } else {
            from += width;
            for (at++; at % 2 == 0; at /= 2)
                width *= 2;
        }
    }
    return from;
}

bool farm_first_fit(const struct farm *f, const struct request *r, uint32_t *servers)
{
    size_t found = 0;
    for (size_t k = 0; k < f->n_kinds && found < r->count; k++) {
        size_t at = f->kinds[k].first, end = f->kinds[k].end;
        if (!hardware_type_suits(&f->types[k], r))
            continue;
        for (; found < r->count && (at = next_fit(f, at, end, &r->demand)) < end; at++)
            servers[found++] = (uint32_t)at;
    }
    return found == r->count;
}

/* The first server of a bucket, from this one on, that fits. */
static struct farm_lead lead_from(const struct farm *f, uint32_t server, const struct policy *policy,
                                  const struct demand *d)
{
    while (server != NO_SERVER && !farm_fits(f, server, d))
        server = f->servers[server].next;
    if (server == NO_SERVER)
        return (struct farm_lead){INFINITY, NO_SERVER};
    const struct farm_server *s = &f->servers[server];
    struct policy_host view = f->kinds[s->kind].empty;
    view.free = s->free;
    view.gpus_free = s->gpus_free;
    return (struct farm_lead){policy->cost(&view, d), server};
}

static void add_leads(struct farm *f, const struct farm_kind *kind, const struct policy *policy,
                      const struct demand *d)
{
    for (size_t gpus = d->gpus; gpus <= kind->empty.gpus; gpus++) {
        for (size_t cores = d->amounts.of[RESOURCE_CPU] / 1000; cores < kind->buckets_per_gpu; cores++) {
            uint32_t first = kind->buckets[gpus * kind->buckets_per_gpu + cores];
            if (first != NO_SERVER)
                VEC_PUSH(&f->leads, lead_from(f, first, policy, d));
        }
    }
}

static size_t take_leads(struct farm *f, const struct policy *policy, const struct demand *d,
                         uint32_t *servers, size_t wanted)
{
    size_t found = 0;
    while (found < wanted && f->leads.n) {
        struct farm_lead *best = f->leads.items;
        VEC_EACH (lead, &f->leads)
            best = lead->cost < best->cost ? lead : best;
        if (best->server == NO_SERVER)
            break;
        servers[found++] = best->server;
        *best = lead_from(f, f->servers[best->server].next, policy, d);
    }
    return found;
}

/* A host's cost follows the merit of its type, so a worse type is looked at only when the better fall short.
 */
bool farm_best_fit(struct farm *f, const struct policy *policy, const struct request *r, uint32_t *servers)
{
    double merits[SERVER_KINDS_MAX] = {0};
    for (size_t k = 0; k < f->n_kinds; k++)
        merits[k] = hardware_type_suits(&f->types[k], r) ? policy->merit(&f->types[k], &r->demand) : 0;
    size_t found = 0;
    while (found < r->count) {
        double best = 0;
        for (size_t k = 0; k < f->n_kinds; k++)
            best = GREATER(best, merits[k]);
        if (best == 0)
            return false;
        f->leads.n = 0;
        for (size_t k = 0; k < f->n_kinds; k++) {
            if (merits[k] >= best * (1 - GPUS_MAX * POLICY_TIE)) {
                add_leads(f, &f->kinds[k], policy, &r->demand);
                merits[k] = 0;
            }
        }
        found += take_leads(f, policy, &r->demand, servers + found, r->count - found);
    }
    return true;
}
