/* forecasting.h: keeps the host's forecast of its load fresh. Models are fitted and run off the event loop.
 */
#pragma once

#include "cnagent/core/capacity.h"
#include "common/method/forecast/foresight.h"

struct forecasting {
    struct work work;
    struct local_host *host;
    const struct capacity *capacity;
    const struct forecaster *method; /* That made `latest`, or NULL before the first forecast. */
    struct expected latest;
    int64_t due_at;

    /* While `working`, only the work may touch the rest. */
    bool working;
    struct foresight foresight;
    struct expected result;
};

/* Starts a forecast if one is due. */
void forecasting_run(struct forecasting *f);
