/* curve.h: a view of evenly spaced values, which is all that a forecaster sees. It borrows them. */
#pragma once

#include "common/base/base.h"

struct curve {
    const double *values; /* Oldest first. NAN is a gap; the others are finite. */
    size_t n;
    size_t day; /* Steps in a day, or 0 when a day is no whole number of them. */
};

/* The `day` of steps of this length. */
size_t curve_day(int64_t step_ms);
struct curve curve_first(struct curve c, size_t n);
struct curve curve_last(struct curve c, size_t n);
/* Without the gaps at both ends. `*trailing`, unless it is NULL, gets how many were at the later one. */
struct curve curve_trim(struct curve c, size_t *trailing);
size_t curve_known(struct curve c);
/* Of what is known, and NAN when nothing is. The deviation is the population's. */
double curve_mean(struct curve c);
double curve_deviation(struct curve c);

/* The last values, `most` at most, with straight lines across gaps. `c` ends in a value. Sets `*n`, and the
 * caller frees the result. */
double *curve_bridge(struct curve c, size_t most, size_t *n);
