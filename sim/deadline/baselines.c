/* The paper's greedy sees only the work ahead, while evenness is judged over the whole run. Two of these see
 * what `balance` sees. As for it, the cost of a transfer was chosen on seeds that the figures do not use. */
#include <math.h>

#include "sim/deadline/scene.h"

/* The paper's rule on all recent load: the least loaded site, and in it the least loaded host. A cost for
 * transfers only made it less even. */
static void score_ring(const struct contest *c, const struct host_sum *all, double *scores)
{
    (void)all;
    for (size_t i = 0; i < c->n; i++) {
        const struct host_sum *b = &c->candidate_bids[i].host_sum;
        scores[i] = -(b->past.cpu + b->past.memory) / GREATER(b->hosts, 1);
    }
}

/* The host of any site that has the least load once it has the task. A second on links counts as one of load.
 */
static void score_least(const struct contest *c, const struct host_sum *all, double *scores)
{
    (void)all;
    for (size_t i = 0; i < c->n; i++) {
        const struct bid *b = &c->candidate_bids[i].bid;
        scores[i] = -(b->past.cpu + b->added.cpu + b->past.memory + b->added.memory +
                      (double)b->transfer_ms / SECOND_MS);
    }
}

/* Every host that fits has the same chance in its site, and every site that proposes one at the origin. */
static void score_random(const struct contest *c, const struct host_sum *all, double *scores)
{
    (void)all;
    double fitting = 0;
    for (size_t i = 0; i < c->n; i++)
        fitting += c->candidate_bids[i].bid.fits;
    for (size_t i = 0; i < c->n; i++)
        scores[i] = -log(fmax(fitting, 1));
}

const struct chooser chooser_random = {.name = "random", .score = score_random, .draws = true};
const struct chooser chooser_ring_informed = {.name = "ring_informed", .score = score_ring};
const struct chooser chooser_least_loaded = {.name = "least_loaded", .score = score_least};
