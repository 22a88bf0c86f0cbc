/* resizer.h: vertical scaling inside the replica bounds. A running replica grows at once, while a new one
 * takes minutes to serve. So a rise is met by resizing, and the count follows only load that lasts. Methods
 * know nothing of this: they see, and ask for, the same CPU in replicas of the usual size. Zero is empty. */
#pragma once

#include "common/method/scaler/ladder.h"
#include "common/method/scaler/stabilizer.h"

struct resizer {
    uint32_t asked;         /* Replicas of the usual size at the last step, or 0. */
    struct stabilizer lows; /* Of the negated counts, so it knows the fewest that were asked for lately. */
};

/* The observation as a method should see it. */
struct scaler_observation resizer_view(const struct resizer *r, const struct scaler_goal *goal,
                                       struct scaler_observation seen);
/* A count and a size with which the ready replicas hold as much CPU as `wanted`, as far as they can grow.
 * With `add_now`, the count does not wait for the load to last. */
struct rung resizer_shape(struct resizer *r, const struct scaler_goal *goal,
                          const struct scaler_observation *seen, struct rung wanted, double clock_ms,
                          bool add_now);
