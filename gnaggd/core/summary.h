/* summary.h: groups a site's hosts so that their announcement keeps to a budget of bytes. */
#pragma once

#include "common/daemon/summary/sums.h"

struct regrouping {
    size_t max_groups, max_bytes;
    size_t limit; /* The most groups that fitted last time, or 0. It is updated. */
    uint64_t seed;
};

/* Groups the hosts into as many groups as BIC wants and the budget allows. Slow. */
void summary_regroup(struct regrouping *how, struct grouping_host *hosts, const struct member *members,
                     size_t n);
