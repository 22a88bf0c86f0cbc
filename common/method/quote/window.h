/* window.h: order statistics of a stretch of slots that slides forward. One pass over a series serves
 * every window in it, whatever their length and the availability. */
#pragma once

#include "common/model/series.h"

enum { WINDOW_FAN = 64, WINDOW_STEPS = WINDOW_FAN * WINDOW_FAN };

/* In place of an availability: what counts is the mean. */
#define ON_AVERAGE (-1.0)

/* Amounts are counted in WINDOW_STEPS equal steps up to the peak, rounded down. Gaps are left out. */
struct window {
    struct series series;
    double per_step;
    uint16_t *steps; /* One for each slot. */
    size_t from, to;
    /* The last of each counts the gaps. */
    uint32_t fine[WINDOW_STEPS + 1], coarse[WINDOW_FAN + 1];
};

struct window *window_create(struct series s);
void window_destroy(struct window *w);

/* Covers the slots [from, to). It costs as many slots as enter and leave. */
void window_move(struct window *w, int64_t from, int64_t to);
size_t window_present(const struct window *w);
/* The most that was free in `availability` of the present slots; NAN when there are none. */
double window_sustained(const struct window *w, double availability);

/* How many of `slots` may fall short at an availability. Fewer than all of them. */
size_t slots_allowed_short(size_t slots, double availability);
