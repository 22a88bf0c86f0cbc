/* units.h: what may follow a number in a table, as Grafana and people write it: MiB, kb/s, ms, K. */
#pragma once

#include "common/base/base.h"

struct unit_of_measure {
    const char *base; /* Such as "bytes", "bit/s", "seconds" or "%"; "" for a plain count. */
    double scale;     /* How many of the base make one. */
};

/* All of the text, after any spaces, must be a unit or nothing. */
bool unit_scan(const char *text, struct unit_of_measure *out);
