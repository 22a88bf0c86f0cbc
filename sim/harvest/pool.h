/* pool.h: one site of the daemons' own cores, whose hosts follow a stretch of a trace. A host is switched off
 * in a gap. */
#pragma once

#include "common/os/args.h"
#include "common/os/trace/trace.h"
#include "sim/world/world.h"

struct pool_host {
    const struct pool *pool;
    const struct trace_node *node;
    struct machine *machine;
    process_list over; /* Taken from the machine, whose every sample would walk them. */
};

struct pool {
    const char *folder;
    int64_t from_ms, for_ms;
    uint32_t most_hosts, seed;
    struct option options[6];

    struct trace trace;
    int64_t first_slot, end_slot;
    VEC(struct pool_host) hosts;
    struct world *world;
    struct machine *scheduler;
};

/* The rows that fill in `p`, for a command's own table. */
const struct option *pool_options(struct pool *p);
/* Reads the trace, and starts the daemons. */
int pool_open(struct pool *p, struct error *err);
void pool_close(struct pool *p);

/* Gives the machines back the processes that are over. */
void pool_stop(struct pool *p);

/* The cores that a host's own work leaves in a slot, or NAN while it is off. */
double pool_free_cores(const struct pool_host *h, int64_t slot);
/* Runs to the end of the present slot. Returns false once the stretch is over. */
bool pool_step(struct pool *p);

/* An array as `ogive submit --idempotent --work WORK` makes it. Its tasks burn `cpu`, or a core without any.
 */
struct job pool_job(struct arena *arena, uint32_t tasks, int64_t work_ms, uint64_t cpu);
const struct answer *pool_ask(struct pool *p, const char *user, const char *id, struct query q);
