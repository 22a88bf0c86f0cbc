/* Takes the host on which the task adds least to the paper's objective. */
#include "common/method/deadline/chooser.h"

/* The objective also counts tasks that find no host, which often come while a transfer fills a link. So a
 * transfer costs this many times its length and the deadline. On generated tasks, 5 to 30 all do well. */
#define TRANSFER_COST 10

/* By how much the squared deviations of `n` figures grow when `added` goes to one that is `above` their mean.
 */
static double growth(double above, double added, double n)
{
    return added * (2 * above + added * (1 - 1 / n));
}

static void score(const struct contest *c, const struct host_sum *all, double *scores)
{
    double n = all->hosts;
    for (size_t i = 0; i < c->n; i++) {
        const struct bid *b = &c->candidate_bids[i].bid;
        scores[i] = -(growth(b->past.cpu - all->past.cpu / n, b->added.cpu, n) +
                      growth(b->past.memory - all->past.memory / n, b->added.memory, n));
        scores[i] -= TRANSFER_COST * (double)b->transfer_ms / 1000 * (double)c->deadline_ms / 1000;
    }
}

const struct chooser chooser_balance = {"balance", "the fall in imbalance, less a cost for the time on links",
                                        score, false};
