/* marks.h: the past as a row of moments, whole hours before now. A method forecasts at each of them from
 * what came before it, and so learns how wrong it is. A mark's time of day returns every MARKS_PER_DAY. */
#pragma once

#include "common/method/quote/window.h"

enum { MARKS_PER_DAY = 24, MARKS_MAX = HISTORY_MS / HOUR_MS + 2 };

struct marks {
    int n;    /* The first is at or before the oldest slot, and the last is now. */
    int span; /* The window that starts at mark i has ended by mark i + span. */
    int64_t slot[MARKS_MAX];
    float level[MARKS_MAX]; /* What that window sustained; NAN if it has not ended, or is largely gaps. */
};

/* For windows of `width` slots. */
void marks_measure(struct marks *m, struct window *w, int64_t width, double availability);

/* Values kept in order, for their median. Zero is empty, and NAN is left out. */
struct ranking {
    int n;
    float value[MARKS_MAX];
};

void ranking_add(struct ranking *r, float value);
void ranking_remove(struct ranking *r, float value);
/* These interpolate, and are NAN when it is empty. */
float ranking_quantile(const struct ranking *r, float share);
float ranking_median(const struct ranking *r);

/* Ranks what `values` holds at the time of day of `mark`, at least `lag` marks before it. */
void marks_same_time(const float *values, int mark, int lag, struct ranking *out);
