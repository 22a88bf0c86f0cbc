#include "common/method/batch/centres.h"

#include <math.h>
#include <string.h>

#include "common/base/vec.h"

enum { PARENTS = 24, POOL = 2 * PARENTS, GENERATIONS_MAX = 200, CONVERGED_AFTER = 20, OBJECTIVES = 3 };

static const double crossing = 0.8, mutation = 0.3;

struct chromosome {
    uint32_t *genes;               /* The centres, each once. */
    double objectives[OBJECTIVES]; /* Lower is better. */
    double fitness;                /* From 0, the best, to 1. */
};

struct evolution {
    const double *values;
    size_t n, m;
    struct rng *rng;
    uint32_t *sorted;
    uint32_t *places; /* For each value: one more than its place in the stretch being crossed, or 0. */
    size_t *ends;
};

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Equations 5 to 7. It leaves the clusters in `ends`. */
static void evaluate(struct evolution *e, struct chromosome *c)
{
    memcpy(e->sorted, c->genes, e->m * sizeof *c->genes);
    sort(e->sorted, e->m, sizeof *e->sorted, ascending);
    double inner = 0, between = 0, variance = 0, m = (double)e->m;
    for (size_t k = 0, at = 0; k < e->m; k++) {
        double centre = e->values[e->sorted[k]];
        double border = k + 1 < e->m ? (centre + e->values[e->sorted[k + 1]]) / 2 : INFINITY;
        size_t first = at;
        for (; at < e->n && e->values[at] <= border; at++)
            inner += fabs(e->values[at] - centre);
        e->ends[k] = at;
        between += centre * (2 * (double)k - m + 1);
        variance += pow((double)(at - first) - (double)e->n / m, 2);
    }
    c->objectives[0] = inner / (double)e->n;
    c->objectives[1] = e->m > 1 ? -2 * between / (m * (m - 1)) : 0;
    c->objectives[2] = variance / m;
}

/* Equation 8, with equal weights. */
static void rate(struct chromosome *pool)
{
    for (size_t i = 0; i < POOL; i++)
        pool[i].fitness = 0;
    for (size_t o = 0; o < OBJECTIVES; o++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < POOL; i++) {
            low = fmin(low, pool[i].objectives[o]);
            high = fmax(high, pool[i].objectives[o]);
        }
        for (size_t i = 0; high > low && i < POOL; i++)
            pool[i].fitness += (pool[i].objectives[o] - low) / (high - low) / OBJECTIVES;
    }
}

/* Partially mapped crossover: a stretch from the father, and the rest from the mother, mapped where it would
 * repeat. */
static void cross(struct evolution *e, const uint32_t *mother, const uint32_t *father, uint32_t *child)
{
    size_t from = rng_below(e->rng, e->m), to = from + 1 + rng_below(e->rng, e->m - from);
    for (size_t i = from; i < to; i++)
        e->places[child[i] = father[i]] = (uint32_t)i + 1;
    for (size_t i = 0; i < e->m; i++)
        if (i < from || i >= to)
            for (child[i] = mother[i]; e->places[child[i]];)
                child[i] = mother[e->places[child[i]] - 1];
    for (size_t i = from; i < to; i++)
        e->places[father[i]] = 0;
}

/* Some value that is not among the first `taken` genes. There must be one. */
static uint32_t unused_gene(struct evolution *e, const uint32_t *genes, size_t taken)
{
    for (;;) {
        uint32_t gene = (uint32_t)rng_below(e->rng, e->n);
        size_t i = 0;
        while (i < taken && genes[i] != gene)
            i++;
        if (i == taken)
            return gene;
    }
}

static void breed(struct evolution *e, struct chromosome *pool)
{
    for (size_t i = 0; i < PARENTS; i++) {
        struct chromosome *child = &pool[PARENTS + i];
        memcpy(child->genes, pool[i].genes, e->m * sizeof *child->genes);
        if (rng_uniform(e->rng) < crossing)
            cross(e, pool[i].genes, pool[rng_below(e->rng, PARENTS)].genes, child->genes);
        if (e->m < e->n && rng_uniform(e->rng) < mutation) {
            uint32_t gene = unused_gene(e, child->genes, e->m);
            child->genes[rng_below(e->rng, e->m)] = gene;
        }
        evaluate(e, child);
    }
}

static void exchange(struct chromosome *a, struct chromosome *b)
{
    struct chromosome was = *a;
    *a = *b;
    *b = was;
}

/* The best stays, and roulette picks the other parents. Returns whether there is a new best. */
static bool select_parents(struct evolution *e, struct chromosome *pool)
{
    size_t best = 0;
    rate(pool);
    for (size_t i = 1; i < POOL; i++)
        best = pool[i].fitness < pool[best].fitness ? i : best;
    exchange(pool, &pool[best]);
    for (size_t chosen = 1; chosen < PARENTS; chosen++) {
        double wheel = 0;
        for (size_t i = chosen; i < POOL; i++)
            wheel += 1 - pool[i].fitness;
        size_t i = chosen;
        for (wheel *= rng_uniform(e->rng); i + 1 < POOL && wheel > 1 - pool[i].fitness; i++)
            wheel -= 1 - pool[i].fitness;
        exchange(&pool[chosen], &pool[i]);
    }
    return best != 0;
}

void centres_cluster(const double *values, size_t n, size_t n_clusters, struct rng *rng, size_t *ends)
{
    uint32_t *genes = alloc_array((POOL + 1) * n_clusters, sizeof *genes);
    struct evolution e = {
        values, n, n_clusters, rng, genes + POOL * n_clusters, alloc_array(n, sizeof *e.places), NULL};
    e.ends = ends;
    struct chromosome pool[POOL];
    for (size_t i = 0; i < POOL; i++) {
        pool[i].genes = genes + i * n_clusters;
        for (size_t k = 0; k < n_clusters; k++)
            pool[i].genes[k] = unused_gene(&e, pool[i].genes, k);
        evaluate(&e, &pool[i]);
    }
    for (size_t generation = 0, calm = 0; generation < GENERATIONS_MAX && calm < CONVERGED_AFTER;
         generation++) {
        calm = select_parents(&e, pool) ? 0 : calm + 1;
        breed(&e, pool);
    }
    evaluate(&e, pool);
    free(e.places);
    free(genes);
}
