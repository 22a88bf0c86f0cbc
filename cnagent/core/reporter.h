/* reporter.h: tells the gateway what has changed. It does so at once where silence would hide or overstate
 * room, and otherwise from time to time. */
#pragma once

#include "cnagent/core/forecasting.h"
#include "cnagent/core/shadows.h"

/* What the gateway was last sent, and when. */
struct reported {
    bool anything; /* If false, the next report has everything. */
    struct amounts total;
    double idle_watts, peak_watts;
    struct headroom headroom;
    struct vitals vitals;
    struct hist hists[RESOURCE_COUNT];
    struct expected expected;
    bool has_forecast;
    int64_t headroom_at, hists_at, hists_checked_at, errors_at;
};

struct reporter {
    struct local_host *host;
    struct ledger *ledger;
    const struct gpu_set *gpus;
    const struct capacity *capacity;
    struct auditor *audit;
    const struct shadow_quotes *shadows;
    const struct forecasting *forecasting;
    link_id gateway; /* 0 while there is none. */
    struct reported sent;
};

void reporter_run(struct reporter *rep);
