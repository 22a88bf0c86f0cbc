/* The paper's baseline: the site with the most free resources, and in it the host with the most. They count
 * as shares, since amounts would favour large hosts and make it far worse. Its ring only carries the figures
 * round, so asking all sites at once gives the same choice. */
#include "common/method/deadline/chooser.h"

static void score(const struct contest *c, const struct host_sum *all, double *scores)
{
    (void)all;
    for (size_t i = 0; i < c->n; i++) {
        const struct host_sum *b = &c->candidate_bids[i].host_sum;
        scores[i] = 1 - (b->ahead.cpu + b->ahead.memory) / 2 / GREATER(b->hosts, 1);
    }
}

const struct chooser chooser_greedy = {"greedy", "the share that is free until the deadline", score, false};
