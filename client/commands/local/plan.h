/* plan.h: from what `ogive up` is asked to the members of a cluster. Nothing here writes. */
#pragma once

#include "client/lib/local/cluster.h"
#include "common/os/trace/trace.h"

struct up_options {
    const char *trace;      /* NULL when it is not given. */
    int64_t at_ms;          /* Negative when it is not given. */
    uint32_t sites, fanout; /* 0 when they are not given. */
    char site[NAME_SIZE];   /* "" when it is not given. */
    bool this_machine;
};

/* Fills in all of `c` but its `dir` and its ports, and reads `trace`, which the caller frees. */
int plan_make(const struct up_options *up_options, struct cluster *c, struct trace *trace, struct error *err);
/* Fails if anything that is asked differs from what `c` was made with. */
int plan_check_same(const struct up_options *up_options, const struct cluster *c, struct error *err);
