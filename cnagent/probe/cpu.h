/* cpu.h: the CPU that a cgroup could have had between two samples. */
#pragma once

#include <hwloc.h>

#include "cnagent/probe/cgroup.h"
#include "cnagent/probe/probe.h"
#include "cnagent/probe/procfs.h"

#define CPU_TIME_UNKNOWN UINT64_MAX

struct cpu_gauge {
    cpu_table ticks, earlier;
    uint64_t *used_ns; /* For each level of the cpu controller. */
    /* As of the last sample: */
    hwloc_bitmap_t online, counted;
    const char *innermost_quota; /* The path of the lowest level that has one, or NULL. */
};

void cpu_gauge_start(struct cpu_gauge *g, const struct cgroup *measured);
void cpu_gauge_free(struct cpu_gauge *g);
/* `elapsed_s` is 0 for the first sample. */
int cpu_gauge_read(struct cpu_gauge *g, struct tree *t, const struct cgroup *measured, double elapsed_s,
                   struct probe_reading *out, struct error *err);

/* Takes out of `cpus` those that the cgroup's effective cpuset forbids. */
int cpu_restrict(struct tree *t, const struct cgroup *c, hwloc_bitmap_t cpus, struct error *err);
/* All the CPU time of one level and those below it, or CPU_TIME_UNKNOWN. */
int cpu_time_used(struct tree *t, const struct cgroup_chain *chain, size_t level, uint64_t *ns,
                  struct error *err);
