#include "sim/backtest/quality.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/rng.h"
#include "common/method/group/host_counts.h"
#include "common/method/group/mixture.h"

enum { RANDOM_DEALS = 5, SLOTS_OF_A_HOST = 96 };

/* Groups of equal size, so that none is wasted. */
static void deal(struct grouping_host *hosts, size_t n, size_t groups, struct rng *rng)
{
    for (size_t i = 0; i < n; i++) {
        size_t other = rng_below(rng, i + 1);
        hosts[i].group = hosts[other].group;
        hosts[other].group = (uint32_t)(i % groups) + 1;
    }
}

static struct mixture *fit_every_size(const struct grouping_host *hosts, size_t n, uint64_t seed)
{
    const struct grouping_host **refs = alloc_array(n, sizeof *refs);
    for (size_t i = 0; i < n; i++)
        refs[i] = &hosts[i];
    struct counts counts = host_counts(refs, n);
    struct mixture *m =
        mixture_create(&counts, &(struct mixture_options){.max_groups = LOSS_GROUPS_MAX, .seed = seed});
    free(counts.cells);
    free(refs);
    return m;
}

size_t quality_losses(struct grouping_host *hosts, size_t n, uint64_t seed,
                      struct loss_point points[LOSS_GROUPS_MAX])
{
    struct mixture *m = fit_every_size(hosts, n, seed);
    struct rng rng = {seed};
    SCOPED_FREE uint32_t *labels = alloc_array(n, sizeof *labels);
    size_t most = mixture_most(m);
    for (size_t groups = 1; groups <= most; groups++) {
        mixture_labels(m, groups, labels);
        for (size_t i = 0; i < n; i++)
            hosts[i].group = labels[i] + 1;
        points[groups - 1] = (struct loss_point){groups, grouping_loss(hosts, n), 0};
        for (size_t i = 0; i < RANDOM_DEALS; i++) {
            deal(hosts, n, groups, &rng);
            points[groups - 1].random += grouping_loss(hosts, n) / RANDOM_DEALS;
        }
    }
    mixture_destroy(m);
    return most;
}

double quality_purity(const struct grouping_host *hosts, const size_t *labels, size_t n, size_t n_labels)
{
    size_t groups = 0, agreeing = 0;
    for (size_t i = 0; i < n; i++)
        groups = GREATER(groups, (size_t)hosts[i].group + 1);
    SCOPED_FREE size_t *counts = alloc_array(groups * n_labels, sizeof *counts);
    for (size_t i = 0; i < n; i++)
        counts[hosts[i].group * n_labels + labels[i]]++;
    for (size_t group = 0; group < groups; group++) {
        size_t commonest = 0;
        for (size_t label = 0; label < n_labels; label++)
            commonest = GREATER(commonest, counts[group * n_labels + label]);
        agreeing += commonest;
    }
    return (double)agreeing / (double)n;
}

/* All hosts have one size and their kinds overlap, or the size alone would tell them apart. */
static void generate(struct grouping_host *host, size_t kind, uint64_t seed, struct rng *rng)
{
    static const struct amounts size = {{96000, 512 * GIB}};
    struct rng of_kind = {hash_number(seed, kind)};
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        double mean = 0.3 + 0.4 * rng_uniform(&of_kind);
        double deviation = 0.1 + 0.1 * rng_uniform(&of_kind);
        for (size_t slot = 0; slot < SLOTS_OF_A_HOST; slot++) {
            double share = fmin(mean + deviation * rng_normal(rng), 1);
            host->hists[r].slots[level_of(r, amount_from_slot(share * (double)size.of[r]))]++;
        }
    }
}

struct purity_point quality_of_mixture(size_t true_groups, size_t max_groups, uint64_t seed)
{
    seed = hash_number(seed, true_groups);
    struct rng rng = {seed};
    SCOPED_FREE struct grouping_host *hosts = alloc_array(PURITY_HOSTS, sizeof *hosts);
    size_t labels[PURITY_HOSTS];
    for (size_t i = 0; i < PURITY_HOSTS; i++) {
        labels[i] = rng_below(&rng, true_groups);
        generate(&hosts[i], labels[i], seed, &rng);
    }
    struct purity_point p = {true_groups, .groups = grouping_run(hosts, PURITY_HOSTS, max_groups, seed)};
    p.em = quality_purity(hosts, labels, PURITY_HOSTS, true_groups);
    deal(hosts, PURITY_HOSTS, p.groups, &rng);
    p.random = quality_purity(hosts, labels, PURITY_HOSTS, true_groups);
    return p;
}
