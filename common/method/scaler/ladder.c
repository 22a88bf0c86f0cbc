#include "common/method/scaler/ladder.h"

#include <math.h>

#define RESIZE 1.25
#define ROUNDING 1e-9

static int resizes_between(uint64_t small, uint64_t large)
{
    return small == large ? 0 : (int)ceil(log((double)large / (double)small) / log(RESIZE));
}

struct ladder ladder_of(const struct scaler_goal *goal)
{
    return (struct ladder){goal, (int)goal->min_replicas - resizes_between(goal->min_cpu, goal->usual_cpu),
                           (int)goal->max_replicas + resizes_between(goal->usual_cpu, goal->max_cpu)};
}

int ladder_clamp(const struct ladder *l, int k)
{
    return LESSER(GREATER(k, l->lowest), l->highest);
}

struct rung ladder_rung(const struct ladder *l, int k)
{
    const struct scaler_goal *g = l->goal;
    k = ladder_clamp(l, k);
    int replicas = LESSER(GREATER(k, (int)g->min_replicas), (int)g->max_replicas);
    if (k == replicas)
        return (struct rung){(uint32_t)replicas, g->usual_cpu};
    double cpu = round((double)g->usual_cpu * pow(RESIZE, k - replicas));
    return (struct rung){(uint32_t)replicas,
                         (uint64_t)fmin(fmax(cpu, (double)g->min_cpu), (double)g->max_cpu)};
}

double ladder_cores(const struct ladder *l, int k)
{
    struct rung r = ladder_rung(l, k);
    return r.replicas * (double)r.cpu / 1000;
}

int ladder_find(const struct ladder *l, double cores)
{
    int low = l->lowest, high = l->highest;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (ladder_cores(l, middle) >= cores * (1 - ROUNDING))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
