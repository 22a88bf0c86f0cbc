#include "common/method/scaler/resizer.h"

#include <math.h>

/* A replica is paid for while it starts, so load must last this many periods to be worth one. */
#define LASTING_PERIODS 30

struct scaler_observation resizer_view(const struct resizer *r, const struct scaler_goal *goal,
                                       struct scaler_observation seen)
{
    if (!seen.ready || seen.cpu < goal->usual_cpu || seen.ready > goal->max_replicas)
        return seen;
    double each = (double)seen.cpu / (double)goal->usual_cpu, ready_cpu = seen.ready * (double)seen.cpu;
    uint32_t ready = (uint32_t)fmin(seen.ready * each, goal->max_replicas);
    double coming = fmin((seen.ready + seen.starting) * each, r->asked ? r->asked : goal->max_replicas);
    seen.ready = ready;
    seen.starting = (uint32_t)fmax(coming - ready, 0);
    seen.cpu = (uint64_t)(ready_cpu / ready);
    /* What is left over from rounding the size up would count as another rung. */
    if (ready < goal->max_replicas || seen.cpu <= goal->usual_cpu + 1) {
        seen.cpu_use *= (double)seen.cpu / (double)goal->usual_cpu;
        seen.cpu = goal->usual_cpu;
    }
    return seen;
}

struct rung resizer_shape(struct resizer *r, const struct scaler_goal *goal,
                          const struct scaler_observation *seen, struct rung wanted, double clock_ms,
                          bool add_now)
{
    int count = (int)(seen->ready + seen->starting), asked = (int)wanted.replicas;
    double total = asked * (double)wanted.cpu;
    int lasting =
        -stabilizer_pass(&r->lows, -count, -asked, clock_ms, LASTING_PERIODS * (double)seen->period_ms);
    r->asked = wanted.replicas;
    /* Past the geometric mean of their sizes it adds replicas at once, to keep room for the next rise. */
    double roomy = ceil(total / sqrt((double)goal->usual_cpu * (double)goal->max_cpu));
    uint32_t replicas = add_now ? wanted.replicas : (uint32_t)fmin(fmax(lasting, roomy), asked);
    replicas = GREATER(replicas, goal->min_replicas);
    double cpu = ceil(total / GREATER(LESSER(seen->ready, replicas), 1));
    return (struct rung){replicas, (uint64_t)fmin(cpu, (double)goal->max_cpu)};
}
