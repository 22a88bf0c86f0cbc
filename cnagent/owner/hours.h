/* hours.h: opening hours, by the clock on the wall of the host's time zone. */
#pragma once

#include <time.h>

#include "common/base/quantity.h"

/* It starts on each of its days, and may end on the next. */
struct opening_hours {
    unsigned days;         /* A bit for each, from Sunday. */
    unsigned from, length; /* In minutes. */
};

parse_fn parse_opening_hours; /* "Mon-Fri 18:00-08:00", "Sat,Sun" or "22:00-06:00" */

struct hours_outlook {
    bool open;
    time_t changes_s; /* When that ends; 0 if it does not within eight days. */
};

/* Without any hours, a host is always open. */
struct hours_outlook hours_look(const struct opening_hours *hours, size_t n, time_t now_s);
