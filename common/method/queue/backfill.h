/* backfill.h: when a request that does not fit will have room, and what may start meanwhile. */
#pragma once

#include "common/model/demand.h"

struct capacity_part {
    struct amounts amounts;
    uint64_t gpus;
};

/* Stops at zero. */
struct capacity_part capacity_part_less(struct capacity_part a, struct capacity_part b);

/* A lease, or a request for one. */
struct occupant {
    struct capacity_part takes;
    int64_t left_ms;
    bool open_ended; /* Then `left_ms` is only a guess. */
};

struct backfill {
    int64_t starts_in_ms;       /* NEVER if the request is larger than the capacity. */
    struct capacity_part spare; /* What others can still hold then. */
};

/* The start is no sooner than `earliest_ms`. It sorts the occupants. */
struct backfill backfill_plan(struct capacity_part capacity, struct capacity_part wanted, int64_t earliest_ms,
                              struct occupant *occupants, size_t n);
/* Whether the newcomer is certain not to put the start off. If so, it is counted in. */
bool backfill_admit(struct backfill *plan, const struct occupant *newcomer);
