/* excerpt.h: some hosts of a trace, from some time on, as a command line describes them. */
#pragma once

#include "common/os/args.h"
#include "common/os/trace/trace.h"

struct excerpt {
    const char *folder;
    int64_t from_ms;
    uint32_t most;
    struct option options[4];

    struct trace trace;
    size_t first; /* The index of the slot at `from_ms`. */
    const struct trace_node **hosts;
    size_t n_hosts;
};

/* The rows that fill in `x`, for a command's own table. */
const struct option *excerpt_options(struct excerpt *x, const char *hosts_by_default);
/* Reads the trace, and takes hosts that have had `r`: evenly from the calmest to the liveliest, judged on
 * what came before `from_ms`. Close it even after a failure. */
int excerpt_open(struct excerpt *x, enum resource r, struct error *err);
void excerpt_close(struct excerpt *x);
/* The share of it in use, for each slot of the trace. The caller frees it. */
double *excerpt_use(const struct excerpt *x, const struct trace_node *host, enum resource r);
