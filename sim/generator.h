/* generator.h: made-up hosts with the kinds of load that real ones have. The same plan gives the same trace.
 */
#pragma once

#include "common/os/trace/trace.h"

struct generator_plan {
    uint32_t sites, hosts, days; /* Positive. The hosts are dealt over the sites. */
    uint64_t seed;
};

/* Five-minute slots from time 0, without gaps. Site a has hosts of 16 cores, b of 64, c of 8, d of 32, and
 * then it starts again. Every third host of 64 cores has GPUs. Each is labelled generated=true, and with its
 * load: steady, daily, bursty or afternoon. The caller frees `t` with trace_free(); after a failure it is
 * empty. */
int generator_make(const struct generator_plan *plan, struct trace *t, struct error *err);
