/* The paper's networks. It gives no bandwidths: links have 10 Gbit within a clique and 1 Gbit between two. */
#include "sim/deadline/scene.h"

#define NEAR_BITS UINT64_C(10000000000)
#define FAR_BITS UINT64_C(1000000000)

static const struct recipe {
    const char *name;
    uint32_t nodes, cliques;
    double rewired; /* The chance that a clique's link leads to any node instead. */
} recipes[] = {{"sym16", 16, 4, 0}, {"caveman56", 56, 7, 0.1}, {"caveman625", 625, 10, 0.1}};

static uint32_t clique_of(const struct recipe *r, uint32_t node)
{
    return node * r->cliques / r->nodes;
}

static void join(struct topology *t, const struct recipe *r, uint32_t a, uint32_t b)
{
    VEC_PUSH(&t->edges, (struct edge){{a, b}, clique_of(r, a) == clique_of(r, b) ? NEAR_BITS : FAR_BITS});
}

static bool is_connected(const struct topology *t)
{
    SCOPED(paths_free) struct paths p = paths_create(t->nodes.n, t->edges.items, t->edges.n);
    paths_search(&p, 0);
    size_t reached = 0;
    while (reached < t->nodes.n && p.to[reached].width)
        reached++;
    return reached == t->nodes.n;
}

static void draw_links(struct topology *t, const struct recipe *r, struct rng *rng)
{
    uint32_t size = r->nodes / r->cliques;
    t->edges.n = 0;
    for (uint32_t a = 0; a < r->nodes; a++) {
        for (uint32_t b = a + 1; b < r->nodes; b++) {
            uint32_t other = (uint32_t)rng_below(rng, r->nodes);
            bool moves = rng_uniform(rng) < r->rewired && clique_of(r, other) != clique_of(r, a);
            if (clique_of(r, a) == clique_of(r, b))
                join(t, r, a, moves ? other : b);
            else if (r->rewired == 0 && a % size == 0 && b % size == 0)
                join(t, r, a, b);
        }
    }
}

int scene_network(struct topology *t, const struct scene_plan *plan, struct rng *rng, struct error *err)
{
    const struct recipe *r = recipes;
    while (r != recipes + LENGTH(recipes) && !text_equal(r->name, plan->topology))
        r++;
    bool is_file = r == recipes + LENGTH(recipes);
    if (is_file && topology_load(plan->topology, t, err) < 0)
        return error_wrap(err, "--topology takes sym16, caveman56, caveman625 or a file");
    for (uint32_t i = 0; !is_file && i < r->nodes; i++)
        VEC_PUSH(&t->nodes, (struct topology_node){0});
    while (!is_file && !is_connected(t))
        draw_links(t, r, rng);
    return topology_split(t,
                          plan->sites ? plan->sites
                          : is_file   ? topology_usual_sites(t)
                                      : r->cliques,
                          0.03, err);
}
