/* foresight.h: what a host expects to have free, for the policy `forecast`. It uses the seasonal regression
 * on coarse steps, so that an agent can afford it. */
#pragma once

#include "common/model/report.h"
#include "common/model/series.h"

/* How often it is worth asking. */
#define FORESIGHT_EVERY_MS (10 * MINUTE_MS)

/* Zero is empty. */
struct foresight {
    struct sight {
        void *learnt;
        int64_t fitted_slot;
        size_t fitted_on;
    } sights[EXPECTED_RESOURCES][2];
};

/* From `past[r]`, for CPU and memory. A resource without a recent slot is expected to stay as it is `now`. */
struct expected foresight_look(struct foresight *f, const struct series *past, struct amounts size,
                               struct amounts now);
void foresight_free(struct foresight *f);
