/* marks.h: the past as a row of moments, whole hours before now. A method forecasts at each of them from
 * what came before it, and so learns how wrong it is. A mark's time of day returns every MARKS_PER_DAY. */
#pragma once

#include "common/method/quote/method.h"
#include "common/method/quote/window.h"

enum { MARKS_PER_DAY = 24, MARKS_MAX = HISTORY_MS / HOUR_MS + 2 };

/* Each mark has a window, which starts the question's lead after it. */
struct marks {
    int n;                     /* The first is at or before the oldest slot, and the last is now. */
    int span;                  /* The window of mark i has ended by mark i + span. */
    bool starts_now;           /* There is no lead. */
    int hours;                 /* A window's length. */
    int changed, change_hours; /* The windows from this mark on start after the clocks jump by so much. */
    int64_t slot[MARKS_MAX];
    float before[MARKS_MAX]; /* The least that was free in the last minutes before the mark. */
    float level[MARKS_MAX];  /* What that window sustained; NAN if it has not ended, or is largely gaps. */
};

/* Over the window's series, which may be only the end of the question's past. */
void marks_measure(struct marks *m, struct window *w, const struct question *q);
/* The mark whose window starts at the same local time, so many days earlier. It may be negative. */
int marks_days_before(const struct marks *m, int mark, int days);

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
void marks_same_time(const struct marks *m, const float *values, int mark, int lag, struct ranking *out);
