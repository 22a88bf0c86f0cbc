/* The paper's resource capacity distribution matching: every host's own histograms. */
#include "sim/backtest/limits.h"

static size_t announce(void *state, const struct scene *s, size_t site)
{
    struct limits *limits = state;
    SCOPED(arena_free) struct arena arena = {0};
    struct announcement a = traffic_heading(s, site);
    struct group *rows = arena_array(&arena, a.hosts, sizeof *rows);
    a.groups = rows;
    VEC_EACH (node, &s->sites[site].hosts) {
        struct shape *shapes = arena_array(&arena, RESOURCE_COUNT, sizeof *shapes);
        size_t n = 0;
        EACH_RESOURCE (r) {
            if (!s->trace->nodes[*node].size.of[r])
                continue;
            shapes[n] = shape_of(&s->weeks[*node].hists[r], r, LEVELS_PER_OCTAVE, &arena);
            limits_set_by_shape(&limits[*node], s->plan, &shapes[n++]);
        }
        rows[a.n_groups++] = (struct group){.id = (uint32_t)*node, .shapes = shapes, .n_shapes = n};
    }
    return traffic_notice(s, site, &a);
}

const struct matcher rcdm_matcher = {
    .name = "rcdm",
    .sends = "Each host's histograms of the last seven days.",
    .matches = "Hosts whose histogram had each amount free often enough.",
    .create = limits_create,
    .destroy = free,
    .announce = announce,
    .match = limits_match,
};
