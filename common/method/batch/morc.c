/* MORC: the longest task goes to the least loaded valid lane of the best cluster that has one. A lane is
 * invalid from when its load passes the reject threshold until it has worked that down to the accept
 * threshold. So tasks are dealt here until no lane is valid, and the rest are pooled for the dispatcher. */
#include <math.h>
#include <string.h>

#include "common/base/vec.h"
#include "common/method/batch/centres.h"
#include "common/method/batch/dispatcher.h"
#include "common/method/batch/planner.h"

/* The paper uses 100 clusters for 1,000 hosts, and finds up to 300 good. */
enum { LANES_PER_CLUSTER = 10, CLUSTERS_MAX = 300 };

struct member {
    double performance;
    uint32_t lane, cluster;
    double load;
    bool valid;
};

struct clusters {
    struct member *members; /* Weakest first, and so are the clusters. */
    size_t *ends, *valid;
    size_t n;
};

static double within(double value, double low, double high)
{
    if (isinf(high))
        return isinf(value) != 0;
    return high > low ? (value - low) / (high - low) : 0;
}

static int weakest_first(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return a->performance != b->performance ? COMPARE(a->performance, b->performance)
                                            : COMPARE(a->lane, b->lane);
}

/* Equation 1, with equal weights. */
static struct member *members_of(const struct bag *bag)
{
    struct lane low = bag->lanes[0], high = low;
    for (const struct lane *l = bag->lanes; l != bag->lanes + bag->n_lanes; l++) {
        low = (struct lane){fmin(low.speed, l->speed), fmin(low.bandwidth, l->bandwidth)};
        high = (struct lane){fmax(high.speed, l->speed), fmax(high.bandwidth, l->bandwidth)};
    }
    struct member *members = alloc_array(bag->n_lanes, sizeof *members);
    for (uint32_t i = 0; i < bag->n_lanes; i++) {
        members[i].lane = i;
        members[i].performance = (within(bag->lanes[i].speed, low.speed, high.speed) +
                                  within(bag->lanes[i].bandwidth, low.bandwidth, high.bandwidth)) /
                                 2;
    }
    sort(members, bag->n_lanes, sizeof *members, weakest_first);
    return members;
}

static struct clusters clusters_of(const struct bag *bag, uint64_t seed)
{
    size_t n = LESSER(GREATER(bag->n_lanes / LANES_PER_CLUSTER, 1), CLUSTERS_MAX);
    struct clusters c = {members_of(bag), alloc_array(n, sizeof *c.ends), alloc_array(n, sizeof *c.valid), n};
    SCOPED_FREE double *values = alloc_array(bag->n_lanes, sizeof *values);
    for (size_t i = 0; i < bag->n_lanes; i++)
        values[i] = c.members[i].performance;
    centres_cluster(values, bag->n_lanes, n, &(struct rng){seed}, c.ends);
    for (uint32_t i = 0, k = 0; i < bag->n_lanes; i++) {
        while (c.ends[k] <= i)
            k++;
        c.members[i].cluster = k;
    }
    return c;
}

static void set_valid(struct clusters *c, struct member *m, bool valid)
{
    c->valid[m->cluster] = c->valid[m->cluster] + valid - m->valid;
    m->valid = valid;
}

/* The two-level search. NULL when no lane is valid. */
static struct member *search(struct clusters *c)
{
    size_t k = c->n;
    while (k > 0 && !c->valid[k - 1])
        k--;
    struct member *best = NULL;
    for (size_t i = k ? c->ends[k - 1] : 0; i-- > (k > 1 ? c->ends[k - 2] : 0);)
        if (c->members[i].valid && (!best || c->members[i].load < best->load))
            best = &c->members[i];
    return best;
}

static void deal(const struct bag *bag, const uint32_t *order, struct clusters *c, double reject,
                 struct turn *plan)
{
    for (size_t i = 0; i < bag->n_lanes; i++) {
        c->members[i].load = 0;
        set_valid(c, &c->members[i], true);
    }
    size_t i = 0;
    for (struct member *m; i < bag->n_tasks && (m = search(c)); i++) {
        plan[i] = (struct turn){.task = order[i], .lane = m->lane};
        m->load += bag->work[order[i]];
        set_valid(c, m, m->load <= reject);
    }
    for (; i < bag->n_tasks; i++)
        plan[i] = (struct turn){order[i], .pooled = true};
}

/* The paper gives no thresholds, so it gets the best of several, in shares of the mean load. The plan is what
 * would happen with them if every estimate were right. */
static struct thresholds plan_bag(const struct bag *bag, uint64_t seed, struct turn *plan)
{
    static const double rejects[] = {0, 0.125, 0.25, 0.5, 0.75, 1}, accepts[] = {0, 0.5, 1};
    struct clusters c = clusters_of(bag, seed);
    SCOPED_FREE uint32_t *order = bag_longest_first(bag);
    SCOPED_FREE struct turn *trial = alloc_array(bag->n_tasks, sizeof *trial);
    struct thresholds chosen = {0};
    double mean = 0, best = INFINITY;
    for (size_t i = 0; i < bag->n_tasks; i++)
        mean += bag->work[i] / (double)bag->n_lanes;
    for (size_t i = 0; i < LENGTH(rejects) * LENGTH(accepts); i++) {
        double reject = mean * rejects[i / LENGTH(accepts)];
        struct dispatch_rule rule = {.thresholds = {reject * accepts[i % LENGTH(accepts)], reject}};
        deal(bag, order, &c, reject, trial);
        double makespan = dispatcher_replay(bag, trial, rule, NULL, NULL, trial);
        if (i == 0 || makespan < best) {
            memcpy(plan, trial, bag->n_tasks * sizeof *plan);
            chosen = rule.thresholds;
            best = makespan;
        }
    }
    free(c.members);
    free(c.ends);
    free(c.valid);
    return chosen;
}

const struct planner planner_morc = {"morc", plan_bag, NULL};
