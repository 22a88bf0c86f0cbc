/* when_idle.h: the usual policy for desktops, on a pool's trace. It fills a host that has been idle for 15
 * minutes, and evicts its tasks when the owner is back. */
#pragma once

#include "sim/harvest/pool.h"

/* In core-hours. What still runs at the end is neither. */
struct harvest {
    double finished, wasted;
};

/* A trace has no keyboard, so load stands for the owner. Of several levels, this takes the one that finishes
 * most. With checkpoints, an evicted task goes on elsewhere, and only a host that is switched off loses work.
 */
struct harvest when_idle_harvest(const struct pool *p, int64_t work_ms, int64_t checkpoint_ms);
