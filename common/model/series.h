/* series.h: a view of one resource's past on one host. It borrows its values. */
#pragma once

#include "common/base/base.h"

#define HISTORY_MS (35 * DAY_MS)
/* The part of it that says how a host is now. The rest only tells its weekdays apart. */
#define RECENT_MS (8 * DAY_MS)

/* Local time jumps forward by `by_s` at the second `at_s`, which may be still to come. Zero is no change. */
struct clock_change {
    int64_t at_s, by_s;
};

/* Slot s covers the seconds [s * slot_s, (s + 1) * slot_s), so it also gives the time of day. */
struct series {
    const float *free; /* Oldest first, in the units of `struct amounts`. NAN is a gap. */
    size_t n;
    int64_t end; /* The slot after the last. */
    uint32_t slot_s;
};

/* The part that lies within the slots [from, to). */
struct series series_slice(struct series s, int64_t from, int64_t to);
/* NAN outside the series. */
float series_at(struct series s, int64_t slot);
/* Slots that are not gaps. */
size_t series_present(struct series s);

/* Supply rounds down, going into a slot and coming out of one. A gap is 0. */
float slot_from_amount(double amount);
uint64_t amount_from_slot(double value);
