/* tournament.h: numbered keys that change, and which of them is the highest. */
#pragma once

#include "common/base/base.h"

struct tournament {
    double *keys;
    uint32_t *winners;
    size_t n;
};

/* Every key starts as -INFINITY. `n` is at least one. */
struct tournament tournament_create(size_t n);
void tournament_set(struct tournament *t, uint32_t index, double key);
void tournament_free(struct tournament *t);

static inline uint32_t tournament_winner(const struct tournament *t)
{
    return t->winners[1];
}
