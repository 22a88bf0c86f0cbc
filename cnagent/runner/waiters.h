/* waiters.h: READ and FEED, the orders whose news may have to wait. */
#pragma once

#include "cnagent/runner/follow.h"

struct waiter {
    struct run_order order; /* Its pointers are no longer valid. */
    int64_t until_ms;
    uint64_t statuses; /* Its run's count when it was last looked at, or UINT64_MAX. */
};

typedef VEC(struct waiter) waiter_list;

/* Tells the news of those that are ready, and removes them. Returns when the next one's time is up. */
int64_t waiters_serve(waiter_list *waiters, const struct follower *all,
                      void (*tell)(void *, const struct run_news *), void *context);
