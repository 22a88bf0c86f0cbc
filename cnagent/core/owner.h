/* owner.h: whether the host gives way to its owner, by the pause and the rules of the config. yielding.h
 * applies that to jobs. */
#pragma once

#include "cnagent/core/host.h"

void owner_sample(struct local_host *h, const struct owner_signs *signs);
/* Returns when time alone will next change anything. */
int64_t owner_catch_up(struct local_host *h);
void owner_pause(struct local_host *h, const char *by, int64_t for_ms);
void owner_resume(struct local_host *h, const char *by);
/* Whether it gives way for a reason that is part of the owner's day. The history then has no CPU free, so
 * that quotes learn the habit. Opening hours are known beforehand, and a pause or pressure is an exception.
 */
static inline bool owner_has_machine(const struct local_host *h)
{
    return h->owner.yields == YIELD_CONSOLE || h->owner.yields == YIELD_BATTERY;
}

/* A stretch in which the host means to be open, by its hours, a pause and a drain. */
struct open_period {
    int64_t from_at, until_at; /* Either may be NEVER. */
};

/* The first that has not ended by `at`. */
struct open_period owner_open_period(const struct local_host *h, int64_t at);
/* Sets the headroom's times, and its note if the host is paused. */
void owner_describe(const struct local_host *h, struct headroom *out);
