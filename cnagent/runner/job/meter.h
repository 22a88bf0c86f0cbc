/* meter.h: a thread of the job's init that measures the job's disk, memory and CPU, and finds when it has too
 * much of one. Measuring can be slow, and must hold up no signal and no output. */
#pragma once

#include <stdatomic.h>

#include "cnagent/runner/job/sandbox.h"

struct meter_report {
    _Atomic uint64_t cpu_limit, memory_limit; /* The supervisor sets these. 0 for none. */
    _Atomic bool over_cpu;                    /* It is to be paused for as long as this is set. */
    _Atomic int64_t memory_correction;        /* As in struct run_status. */
    _Atomic uint64_t peak_memory;
    _Atomic(enum cause) overrun; /* It is set once, after `note`. */
    char note[200];
};

/* The limits that the meter enforces, because no cgroup does. */
struct meter_duties {
    bool cpu, memory;
};

/* It sends a byte on `channel` for each change of the report. Returns an errno. */
int meter_start(const struct sandbox *box, const struct run_plan *plan, struct meter_duties duties,
                struct meter_report *report, int channel);
struct phrase meter_describe_excess(uint64_t used, uint64_t limit);
