/* quality.h: how well EM groups hosts, beside dealing them into groups at random. */
#pragma once

#include "common/method/group/grouping.h"

enum { LOSS_GROUPS_MAX = 24, PURITY_MIXTURES = 5, PURITY_HOSTS = 1000 };

struct loss_point {
    size_t groups;
    double em, random;
};

/* The K-S loss at each number of groups, until the hosts or their differences run out. It overwrites their
 * groups, and returns the number of points. There is at least one host. */
size_t quality_losses(struct grouping_host *hosts, size_t n, uint64_t seed,
                      struct loss_point points[LOSS_GROUPS_MAX]);

struct purity_point {
    size_t true_groups, groups;
    double em, random;
};

/* Generates PURITY_HOSTS hosts of so many kinds, and has the gateway's grouping find the kinds. */
struct purity_point quality_of_mixture(size_t true_groups, size_t max_groups, uint64_t seed);
/* The share of hosts that have the commonest true label of their group. Labels are below `n_labels`. */
double quality_purity(const struct grouping_host *hosts, const size_t *labels, size_t n, size_t n_labels);
