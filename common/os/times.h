/* times.h: a TIME as people type and read it: 22:00, +6h, +3600s, now, or 2027-01-04T22:00. */
#pragma once

#include "common/base/quantity.h"
#include "common/model/series.h"

/* Sets milliseconds since 1970, which are never 0. A time of day is the next such time. Without Z or an
 * offset it is in this process's zone, and one that the clocks skip there is an error. So is the past. */
int time_read(const char *text, int64_t now_wall_ms, int64_t *wall_ms, struct error *err);
parse_fn parse_time; /* int64_t: time_read() as of now */
/* The same for a server, which does not know its client's zone, and so refuses a time that depends on it. */
parse_fn parse_zoned_time;

/* In this process's zone, with as much of the date as is needed: "22:00", "Tue 08:00", "2027-03-01 08:00". */
struct phrase format_time(int64_t wall_ms, int64_t now_wall_ms);

/* The change of this process's zone that a host's history and the week ahead straddle, or zeroes. */
struct clock_change clock_change_near(int64_t wall_ms);
