/* summary.h: groups a site's hosts so that their announcement keeps to a budget of bytes. */
#pragma once

#include "common/daemon/summary/sums.h"

#define SUMMARY_GROUP_GAIN 0.003

struct regrouping {
    size_t max_groups, max_bytes;
    double gain; /* A group must lower the routing error by so much. With 0, only the budget merges any. */
    uint64_t seed;
};

/* Finds as many clusters as BIC wants, and merges them into the groups that are worth announcing and fit the
 * budget. It sets the hosts' groups. `clusters` has each host's from last time, or 0, and is updated. Slow.
 */
void summary_regroup(const struct regrouping *how, struct grouping_host *hosts, const struct member *members,
                     uint32_t *clusters, size_t n);
