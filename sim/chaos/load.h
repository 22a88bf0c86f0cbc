/* load.h: a host's own work. It varies from slot to slot in the past and every few seconds in the storm, and
 * holds still in the calm, so that tables can settle. */
#pragma once

#include "common/base/rng.h"
#include "sim/world/world.h"

struct host_load {
    uint64_t seed;
    double mean[RESOURCE_COUNT];
    int64_t slot_ms, step_ms;
    bool surges; /* Its memory runs out at times. */
};

struct host_load load_draw(struct rng *rng, int64_t slot_ms);
load_fn load_share; /* Its context is a struct host_load. */
/* What the load leaves free, before any job. */
uint64_t load_free(const struct machine *host, enum resource r, int64_t at_ms);
