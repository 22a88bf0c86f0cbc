/* The baselines, which learn nothing. */
#include <math.h>

#include "common/method/forecast/method.h"

/* Nothing changes. */
static void predict_last(const void *learnt, struct curve past, size_t horizon, double *out)
{
    (void)learnt;
    for (size_t i = 0; i < horizon; i++)
        out[i] = past.values[past.n - 1];
}

const struct forecaster forecaster_last = {.name = "last", .predict = predict_last};

/* The latest value known at the same time of day, or without one the last value. */
static double same_time(struct curve past, size_t at)
{
    while (past.day && at >= past.day) {
        at -= past.day;
        if (at < past.n && !isnan(past.values[at]))
            return past.values[at];
    }
    return past.values[past.n - 1];
}

static void predict_yesterday(const void *learnt, struct curve past, size_t horizon, double *out)
{
    (void)learnt;
    for (size_t i = 0; i < horizon; i++)
        out[i] = past.day && i >= past.day ? out[i - past.day] : same_time(past, past.n + i);
}

const struct forecaster forecaster_yesterday = {.name = "yesterday", .predict = predict_yesterday};
