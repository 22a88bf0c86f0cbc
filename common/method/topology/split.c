#include <math.h>
#include <metis.h>

#include "common/method/topology/topology.h"

enum { TRIES = 10 };

/* As METIS takes it: each neighbour once, weighted by the count of links to it. */
struct graph {
    idx_t *first, *neighbours, *links;
};

static struct graph graph_of(const struct topology *t)
{
    SCOPED(paths_free) struct paths p = paths_create(t->nodes.n, t->edges.items, t->edges.n);
    struct graph g = {alloc_array(t->nodes.n + 1, sizeof(idx_t)), alloc_array(2 * t->edges.n, sizeof(idx_t)),
                      alloc_array(2 * t->edges.n, sizeof(idx_t))};
    SCOPED_FREE idx_t *after =
        alloc_array(t->nodes.n, sizeof *after); /* Just past where each was last listed. */
    idx_t n = 0;
    for (uint32_t node = 0; node < t->nodes.n; node++) {
        for (uint32_t i = p.first[node]; i < p.first[node + 1]; i++) {
            const struct edge *e = &t->edges.items[p.incident[i]];
            uint32_t far = e->ends[0] ^ e->ends[1] ^ node;
            if (after[far] <= g.first[node]) {
                g.neighbours[n] = (idx_t)far;
                after[far] = ++n;
            }
            g.links[after[far] - 1]++;
        }
        g.first[node + 1] = n;
    }
    return g;
}

/* Numbers the sites by their first nodes, which also leaves out empty ones. */
static void take_parts(struct topology *t, const struct graph *g, const idx_t *parts, uint32_t n_parts)
{
    SCOPED_FREE uint32_t *numbers = alloc_array(n_parts, sizeof *numbers);
    t->schedulers.n = 0;
    for (uint32_t i = 0; i < t->nodes.n; i++) {
        struct topology_node *node = &t->nodes.items[i];
        if (!numbers[parts[i]]) {
            VEC_PUSH(&t->schedulers, i);
            numbers[parts[i]] = (uint32_t)t->schedulers.n;
        }
        node->site = numbers[parts[i]] - 1;
        node->border_degree = 0;
        for (idx_t k = g->first[i]; k < g->first[i + 1]; k++)
            node->border_degree += parts[g->neighbours[k]] != parts[i];
        uint32_t *scheduler = &t->schedulers.items[node->site];
        if (node->border_degree > t->nodes.items[*scheduler].border_degree)
            *scheduler = i;
    }
}

uint32_t topology_usual_sites(const struct topology *t)
{
    return (uint32_t)lround(sqrt((double)t->nodes.n));
}

int topology_split(struct topology *t, uint32_t sites, double imbalance, struct error *err)
{
    if (sites > t->nodes.n)
        return error_set(err, "%zu nodes cannot make %u sites", t->nodes.n, sites);
    struct graph g = graph_of(t);
    SCOPED_FREE idx_t *parts = alloc_array(t->nodes.n, sizeof *parts);
    idx_t n = (idx_t)t->nodes.n, constraints = 1, n_parts = (idx_t)sites, cut, options[METIS_NOPTIONS];
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_UFACTOR] = (idx_t)GREATER(lround(1000 * imbalance), 1);
    options[METIS_OPTION_NCUTS] = TRIES;
    options[METIS_OPTION_SEED] = 1;
    int status = sites == 1 ? METIS_OK
                            : METIS_PartGraphRecursive(&n, &constraints, g.first, g.neighbours, NULL, NULL,
                                                       g.links, &n_parts, NULL, NULL, options, &cut, parts);
    if (status == METIS_OK)
        take_parts(t, &g, parts, sites);
    free(g.first);
    free(g.neighbours);
    free(g.links);
    return status == METIS_OK ? 0 : error_set(err, "METIS failed with status %d", status);
}
