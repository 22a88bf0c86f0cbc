/* shadows.h: shadow quotes, which a host makes to nobody and scores by its own history. */
#pragma once

#include "cnagent/core/audit.h"
#include "cnagent/core/capacity.h"

struct shadow_quotes {
    struct local_host *host;
    const struct capacity *capacity;
    struct auditor *audit;
    VEC(struct shadow) pending;
    int64_t next_at; /* When to make more. */
    bool yielded;    /* In the open slot, the host gave way for a reason that its history leaves out. */
};

void shadows_restore(struct shadow_quotes *shadows, const struct shadows *stored);
/* Scores those that have ended, and makes new ones. Call it after the timeline's slot has closed. */
void shadows_close_slot(struct shadow_quotes *shadows);
/* Those that have yet to end, as they count if the host is gone. */
struct tallies shadows_open(const struct shadow_quotes *shadows);
