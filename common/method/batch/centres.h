/* centres.h: MORC's clustering: a genetic search for centres that make tight, far apart and even clusters. */
#pragma once

#include "common/base/rng.h"

/* `values` ascend, so a cluster is a stretch of them. Sets `ends[k]` to one past the last of cluster k, which
 * is empty only where centres are equal. There are from 1 to `n` clusters. */
void centres_cluster(const double *values, size_t n, size_t n_clusters, struct rng *rng, size_t *ends);
