/* chaos.h: one random federation, put through random requests and faults, and checked as it runs. */
#pragma once

#include "common/base/error.h"
#include "common/base/vec.h"

/* How often something happened, which shows that a check had something to check. */
struct chaos_count {
    const char *name;
    uint64_t n;
};

typedef VEC(struct chaos_count) chaos_counts;

struct chaos_result {
    uint64_t violations;
    struct error first; /* The first violation. */
};

/* The same seed gives the same run. It adds to `counts`. */
struct chaos_result chaos_run(uint64_t seed, bool verbose, chaos_counts *counts);
