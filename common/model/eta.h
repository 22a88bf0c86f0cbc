/* eta.h: when a job will start and be done, and what that is worked out from. proto/ogive.proto explains each
 * field. */
#pragma once

#include "common/model/lease.h"
#include "common/model/series.h"

/* How far ahead a finish can be promised. */
#define PROMISE_MAX_MS (7 * DAY_MS)

enum { PAST_HOURS = HISTORY_MS / HOUR_MS, COMING_HOURS = PROMISE_MAX_MS / HOUR_MS, FINISH_DAYS = 30 };

struct eta {
    bool has_start;
    int64_t start_ms, likely_ms, promised_ms;
};

struct finish_promise {
    int64_t by_wall_ms, promised_wall_ms;
    double speed;
    enum verdict verdict;
};

struct finish_tally {
    uint32_t day, kept, broken, unknown;
};

struct finish_tallies {
    const struct finish_tally *rows;
    size_t n_rows;
};

/* All amounts are millicores. */
struct usable {
    const float *past, *taken;
    size_t n_past, n_taken;
    double now, size, most;
    double speed, least_speed;
    double clock_change_in_s, clock_change_by_s;
};
