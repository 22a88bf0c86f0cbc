#include <math.h>

#include "sim/chaos/trial.h"

struct host_load load_draw(struct rng *rng, int64_t slot_ms)
{
    struct host_load load = {.seed = rng_next(rng), .slot_ms = slot_ms};
    load.step_ms = rng_between(rng, 5 * SECOND_MS, 15 * SECOND_MS);
    load.surges = rng_below(rng, 2);
    EACH_RESOURCE (r)
        load.mean[r] = 0.1 + 0.6 * rng_uniform(rng);
    return load;
}

/* Rare peaks in the past set the quotes for high availabilities well below the others. */
double load_share(const void *context, enum resource r, int64_t at_ms)
{
    const struct host_load *load = context;
    if (at_ms >= STORM_MS)
        return load->mean[r];
    int64_t period = at_ms < 0 ? at_ms / load->slot_ms - 1 : at_ms / load->step_ms;
    struct rng rng = {hash_number(hash_number(load->seed, r), (uint64_t)period)};
    double share = load->mean[r] + 0.15 * (rng_uniform(&rng) - 0.5);
    if (rng_below(&rng, 10) == 0)
        share += 0.25 * rng_uniform(&rng);
    if (at_ms > 0 && (r != RESOURCE_MEMORY || load->surges) && rng_below(&rng, 4) == 0)
        share = 0.85 + 0.15 * rng_uniform(&rng);
    return fmin(share, 1);
}

uint64_t load_free(const struct machine *host, enum resource r, int64_t at_ms)
{
    return (uint64_t)floor((double)host->plan.size.of[r] * (1 - load_share(host->plan.context, r, at_ms)));
}
