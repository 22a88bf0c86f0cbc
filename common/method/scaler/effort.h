/* effort.h: what a request costs a service, learnt from its metrics, and so what rate a size can carry.
 * A replica counts as one server of an M/M/c queue, as fast as its CPU is large; latency is what it is when
 * idle, plus that queue's delay. Zero knows nothing. */
#pragma once

#include "common/method/scaler/ladder.h"
#include "common/method/scaler/serializer.h"

enum { EFFORT_MEMO = 256 };

struct effort {
    double cores, requests; /* Fading sums of CPU used and of the rate. */
    double by_latency; /* Core-seconds a request that would explain the latency; 0 while none is needed. */
    double idle_s;     /* The p95 without queueing, or 0. */
    struct effort_memo {
        uint32_t servers;
        int slack;
        double load;
    } memo[EFFORT_MEMO];
};

/* Missing metrics are NAN, and the goal's defaults are filled in. */
void effort_learn(struct effort *e, const struct scaler_goal *goal, const struct scaler_observation *seen);
/* Core-seconds of a replica that one request takes up, or 0 while that is unknown. */
double effort_work(const struct effort *e);
/* Whether replicas fill up well before their CPU does, as when they wait for something else. */
bool effort_is_not_cpu(const struct effort *e);
/* The most requests a second within the latency limit, or within `target_use` if there is none. The work must
 * be known. */
double effort_capacity(struct effort *e, const struct scaler_goal *goal, struct rung size);
void effort_keep(struct effort *e, struct serializer *k);
