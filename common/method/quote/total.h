/* total.h: the past of a pool of hosts, as if they were one. Their dips partly cancel in it. */
#pragma once

#include "common/model/series.h"

/* Zero is empty. */
struct total {
    float *free;
    struct series series; /* It is as long as the longest that was added. */
};

/* All have the same `end` and `slot_s`. Nothing is free in a gap. Before its first slot, a host is taken to
 * have been as it was on its first day, so that its joining is not taken for a swing. */
void total_add(struct total *t, struct series host);
void total_free(struct total *t);
