/* The paper's static information resource matching: a snapshot of every host. */
#include "sim/backtest/limits.h"

static size_t announce(void *state, const struct scene *s, size_t site)
{
    struct limits *limits = state;
    SCOPED(arena_free) struct arena arena = {0};
    struct announcement a = traffic_heading(s, site);
    struct group *rows = arena_array(&arena, a.hosts, sizeof *rows);
    a.groups = rows;
    VEC_EACH (node, &s->sites[site].hosts) {
        struct amounts now = scene_now(s, *node);
        struct shape *shapes = arena_array(&arena, RESOURCE_COUNT, sizeof *shapes);
        size_t n = 0;
        EACH_RESOURCE (r)
            if (now.of[r])
                shapes[n++] = (struct shape){.resource = r, .ceiling = now.of[r]};
        rows[a.n_groups++] = (struct group){.id = (uint32_t)*node, .shapes = shapes, .n_shapes = n};
        limits_set(&limits[*node], now);
    }
    return traffic_notice(s, site, &a);
}

const struct matcher sirm_matcher = {
    .name = "sirm",
    .sends = "What each host has free now.",
    .matches = "Hosts that have the amounts free now.",
    .create = limits_create,
    .destroy = free,
    .announce = announce,
    .match = limits_match,
};
