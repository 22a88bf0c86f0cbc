/* shape.h: a histogram as it travels: only the levels in use, and perhaps coarser ones. */
#pragma once

#include "common/base/arena.h"
#include "common/model/hist.h"

struct shape {
    enum resource resource;
    uint32_t levels_per_octave;
    const uint32_t *steps;
    size_t n_steps;
    const uint32_t *counts;
    size_t n_counts;
    uint64_t ceiling;
};

/* Coarser levels round down. */
struct shape shape_of(const struct hist *h, enum resource r, uint32_t levels_per_octave, struct arena *arena);
int shape_check(const struct shape *s, struct error *err);
/* For a shape that passed the check. */
struct hist shape_hist(const struct shape *s);
/* The share of slots certain to have had `need` free: the left side of the aggregation paper's equation 8. A
 * level that straddles `need` is left out, and an empty shape gives 0. */
double shape_share_at_least(const struct shape *s, uint64_t need);
/* NULL if there is none. */
const struct shape *shape_find(const struct shape *shapes, size_t n, enum resource r);
