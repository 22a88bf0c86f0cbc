/* A baseline: nothing changes. */
#include "common/method/forecast/method.h"

static void predict(const void *learnt, struct curve past, size_t horizon, double *out)
{
    (void)learnt;
    for (size_t i = 0; i < horizon; i++)
        out[i] = past.values[past.n - 1];
}

const struct forecaster forecaster_last = {.name = "last", .predict = predict};
