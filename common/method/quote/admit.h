/* admit.h: how much of a host's quote is left for one more lease. */
#pragma once

#include "common/method/quote/quote.h"
#include "common/model/demand.h"

/* Everything that a host's quotes depend on. */
struct admission {
    struct quoter *quoter;
    const struct quote_host *host;
    const struct error_table *site;
    double confidence;
    const struct demand *live; /* What is left of its leases, as demand_remainder() gives it. */
    size_t n_live;
    int64_t into_slot_ms; /* How long ago its history ended. */
};

struct room {
    struct amounts quote; /* On the terms asked, before leases. */
    struct amounts held;  /* The most at any one time. */
    struct amounts left;  /* The most that can be granted. It is 0 for a resource that is not asked for. */
    bool proven;
};

/* On the terms of `d` and with its lead, but for the duration. Only which amounts it has matters, not their
 * size. */
struct quote admit_quote(const struct admission *a, const struct demand *d, int64_t duration_ms);

/* The room for `wanted`, whose amounts are steady, on top of the leases that it overlaps. It also leaves each
 * of those within a quote on its own terms for as long as the two would overlap.  */
struct room admit_room(const struct admission *a, const struct demand *wanted);
