/* absence.h: tells the gaps in which a host is habitually away from those that are only missing data. */
#pragma once

#include "common/model/series.h"

/* An absence is neither a hiccup nor a holiday. */
#define ABSENCE_SHORTEST_MS (30 * MINUTE_MS)
#define ABSENCE_LONGEST_MS (4 * DAY_MS)

/* Whether there was a gap, or nothing free, at this slot's time of day on another day of the last two weeks.
 */
bool absence_is_usual(struct series s, int64_t slot);
/* NULL if the series has no such gaps. Otherwise a copy of its values in which nothing is free in them, for
 * the caller to free. */
float *absence_fill(struct series s);
