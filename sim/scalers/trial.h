/* trial.h: one scaler against an M/M/c queue, a minute at a time. A replica has one core, unless it is
 * resized. Each whole core is then a server of the queue, so a larger replica serves no request faster. */
#pragma once

#include "common/method/scaler/scaler.h"
#include "sim/scalers/rates.h"

enum { SCALING_PEAK_REPLICAS = 40, SCALING_MOST_REPLICAS = 80, SCALING_START_MINUTES = 2 };
/* On p95 latency, in mean service times. */
#define SCALING_LIMIT 4.0

struct scaling_trial {
    const struct rates *rates;
    const struct scaler_method *method;
    struct scaler_goal margins; /* Only its margins, settle_ms and min_replicas are read. */
    bool on_rate;               /* Use may pass 100%, as when a target is for requests a replica. */
    uint64_t max_cpu;           /* If it is over a core, replicas are resized first, up to this. */
    size_t practice;            /* The first half is played again until this many minutes have been. */
    uint64_t seed;
    struct buf *log; /* Gets a CSV row for each judged minute. It may be NULL. */
};

/* Of the second half. */
struct scaling_result {
    double violations; /* A share of the minutes. */
    double core_hours;
    size_t changes;
    size_t starts; /* Of replicas. */
};

#define SCALING_LOG_HEADER "time,requests,ready,starting,violation,next,reason,cores,next_cores\n"

/* The mean service time at which the peak just fits its replicas. */
double scaling_service_seconds(const struct rates *rates);
/* The fewest that keep the limit. */
uint32_t scaling_replicas_for(double load);
struct scaling_result scaling_play(const struct scaling_trial *trial);
/* The core-hours of a scaler that knows the future and never misses the limit. */
double scaling_foresight(const struct rates *rates, bool resizes);
