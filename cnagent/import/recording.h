/* recording.h: one node's recorded use, and how it becomes this host's history. */
#pragma once

#include "common/base/arena.h"
#include "common/model/history.h"
#include "common/os/trace/trace.h"

struct recording {
    const char *origin; /* A path, for messages. */
    struct trace trace;
    const struct trace_node *node;
    int64_t from_s, to_s; /* The times that the node has data for. */
    bool shifted;         /* It is taken to end now. */
};

/* Picks the node called `wanted`, or with NULL the one called `host`, or else the only one. */
int recording_pick(struct recording *r, const char *wanted, const char *host, struct error *err);
/* Decides whether it is shifted. Fails if it is not, and lies wholly outside the history. */
int recording_place(struct recording *r, bool shift, int64_t wall_ms, struct error *err);

struct host_scale {
    struct amounts size, reserve;
};

/* The recording in the slots of `h`, whose timeline is `skew_slots` behind the wall clock. Each resource has
 * the same share free as it had on the node, less the reserve. */
struct slots recording_slots(const struct recording *r, const struct history *h, int64_t skew_slots,
                             const struct host_scale *host, struct arena *arena);
