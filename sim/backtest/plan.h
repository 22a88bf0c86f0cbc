/* plan.h: what a backtest asks, and when. */
#pragma once

#include "common/os/trace/trace.h"

enum { PLAN_AVAILABILITIES_MAX = 5, PLAN_UNSET = -1 };

struct plan {
    int64_t from_ms, duration_ms; /* PLAN_UNSET for the usual, or less on a short trace. */
    int64_t every_ms;
    double availability, confidence;
    uint32_t sites;    /* 0 for the trace's own, or ten if it names none. */
    uint32_t requests; /* In each round. */
    uint32_t max_groups, max_bytes;
    double group_gain;
    uint64_t seed;

    /* The rest is from plan_settle(). */
    int64_t first_s;
    size_t rounds;
    int64_t width; /* The slots that a request lasts. */
    /* Rising, and the last is 1. Every request is tried at each. */
    double availabilities[PLAN_AVAILABILITIES_MAX];
    size_t n_availabilities;
    size_t asked; /* The index of `availability`. */
};

/* What can be told without the trace. */
int plan_check(const struct plan *p, struct error *err);
/* Fits a checked plan to the trace. */
int plan_settle(struct plan *p, const struct trace *t, struct error *err);
