/* hist.h: a host's slots, counted by free amount. A plain value: copy it, never free it. */
#pragma once

#include "common/model/resource.h"
#include "common/model/series.h"

/* Level 0 is "less than level 1". From there edges double every LEVELS_PER_OCTAVE, and fall on whole
 * powers of two of cores and GiB. A level stands for its lower edge; the last has no upper one. */
enum { LEVELS_PER_OCTAVE = 16, LEVEL_COUNT = 1 + 26 * LEVELS_PER_OCTAVE };

uint64_t level_edge(enum resource r, size_t level);
/* The highest level whose edge is at most `amount`. */
size_t level_of(enum resource r, uint64_t amount);

struct hist {
    uint32_t slots[LEVEL_COUNT];
};

/* Counts the slots that are not gaps. */
struct hist hist_of(enum resource r, struct series s);
uint64_t hist_total(const struct hist *h);
/* The share of slots at each level or above. All are 0 for an empty histogram. */
void hist_shares(const struct hist *h, double shares[LEVEL_COUNT]);
/* The highest edge that at least `availability` of the slots reach. */
uint64_t hist_sustained(const struct hist *h, enum resource r, double availability);
/* What would have been free with `held` taken from every slot. */
struct hist hist_less(const struct hist *h, enum resource r, uint64_t held);
/* Kolmogorov-Smirnov: the widest gap between the two cumulative distributions. Empty is all at level 0. */
double hist_distance(const struct hist *a, const struct hist *b);
