/* hosts.h: agent cores with made-up pasts and samples. */
#pragma once

#include "cnagent/core/agent.h"
#include "common/os/trace/trace.h"
#include "sim/load/fleet.h"
#include "sim/load/rig.h"

/* Zero has nothing to free. */
struct hosts {
    struct trace patterns;
    const struct rig *rig;
    const char *gateway;
    struct rng rng;
    struct played_host *items;
    size_t n;
    struct sample sample;
};

int hosts_prepare(struct hosts *h, const struct rig *rig, size_t most, uint64_t seed, struct error *err);
int hosts_add_one(struct hosts *h, struct fleet *f, struct error *err);
void hosts_free(struct hosts *h);
