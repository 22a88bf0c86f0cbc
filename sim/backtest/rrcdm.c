/* The paper's own method, representative distributions. As there, each resource is grouped by itself, BIC
 * chooses the number of groups without a budget of bytes, and a group's mean speaks for all its members. */
#include "gnaggd/core/summary.h"
#include "sim/backtest/limits.h"

enum { GROUPS_PER_RESOURCE = GROUPS_MAX / RESOURCE_COUNT };

/* Leaves each host's group in `hosts`. The groups returned have one shape, or none if nothing was free. */
static struct announcement summarise(struct grouping_host *hosts, size_t n, uint64_t seed,
                                     struct arena *arena)
{
    grouping_run(hosts, n, GROUPS_PER_RESOURCE, seed);
    SCOPED(summary_free) struct summary summary = {0};
    for (size_t i = 0; i < n; i++)
        summary_add(&summary, &hosts[i], &(struct member){0});
    struct announcement a = {0};
    summary_finish(&summary, SIZE_MAX, &a, arena);
    return a;
}

/* Returns how many groups it has put in `out`. */
static size_t group_resource(struct limits *limits, const struct scene *s, size_t site, enum resource r,
                             struct group *out, struct arena *arena)
{
    SCOPED(vec_free) VEC(size_t) nodes = {0};
    VEC_EACH (node, &s->sites[site].hosts)
        if (s->trace->nodes[*node].size.of[r])
            VEC_PUSH(&nodes, *node);
    if (!nodes.n)
        return 0;
    SCOPED_FREE struct grouping_host *hosts = alloc_array(nodes.n, sizeof *hosts);
    for (size_t i = 0; i < nodes.n; i++)
        hosts[i].hists[r] = s->weeks[nodes.items[i]].hists[r];
    struct announcement a = summarise(hosts, nodes.n, s->plan->seed + s->round, arena);
    for (size_t g = 0; g < a.n_groups; g++) {
        out[g] = a.groups[g];
        for (size_t i = 0; out[g].n_shapes && i < nodes.n; i++)
            if (hosts[i].group == out[g].id)
                limits_set_by_shape(&limits[nodes.items[i]], s->plan, out[g].shapes);
    }
    return a.n_groups;
}

static size_t announce(void *state, const struct scene *s, size_t site)
{
    struct limits *limits = state;
    VEC_EACH (node, &s->sites[site].hosts)
        limits_set(&limits[*node], (struct amounts){0});
    SCOPED(arena_free) struct arena arena = {0};
    struct announcement a = traffic_heading(s, site);
    struct group *groups = arena_array(&arena, GROUPS_MAX, sizeof *groups);
    a.groups = groups;
    EACH_RESOURCE (r)
        a.n_groups += group_resource(limits, s, site, r, groups + a.n_groups, &arena);
    return traffic_notice(s, site, &a);
}

const struct matcher rrcdm_matcher = {
    .name = "rrcdm",
    .sends = "For each resource, the mean histogram of each group of like hosts.",
    .matches = "Hosts whose groups had each amount free often enough.",
    .create = limits_create,
    .destroy = free,
    .announce = announce,
    .match = limits_match,
};
