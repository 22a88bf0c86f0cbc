/* ladder.h: every size that a goal allows, in order, so that a method picks one number. Rung k from
 * min_replicas to max_replicas is k replicas of the usual size. Beyond either end the count stays, and each
 * rung resizes the replicas by a quarter. */
#pragma once

#include "common/method/scaler/scaler.h"

struct ladder {
    const struct scaler_goal *goal;
    int lowest, highest;
};

struct rung {
    uint32_t replicas;
    uint64_t cpu;
};

struct ladder ladder_of(const struct scaler_goal *goal);
int ladder_clamp(const struct ladder *l, int k);
/* `k` is clamped first. */
struct rung ladder_rung(const struct ladder *l, int k);
double ladder_cores(const struct ladder *l, int k);
/* The lowest rung with at least this many cores in all, or else the highest. */
int ladder_find(const struct ladder *l, double cores);
