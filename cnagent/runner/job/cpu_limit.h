/* cpu_limit.h: when to pause a job that no cgroup holds to its CPU. It is a token bucket, and pure. */
#pragma once

#include "common/base/text.h"

struct cpu_limit {
    int64_t looked_ms, due_ms; /* When its use was last read, and when it is to be read next. */
    uint64_t used_us;
    bool dipped;
    int64_t credit_us;
    uint64_t peak; /* Millicores: the fastest that it has run since its credit was last full. */
    bool paused;
};

struct cpu_limit cpu_limit_make(int64_t now_ms);
/* `used_us` is all that the job has used, and `millicores` its limit, or 0 for none. */
void cpu_limit_update(struct cpu_limit *l, uint64_t millicores, uint64_t used_us, int64_t now_ms);
