/* bidding.h: what a host answers to a task with a deadline. */
#pragma once

#include "common/method/deadline/edf.h"
#include "common/model/bid.h"

/* What a host has taken on, fading by e each hour, so that balance is over recent work. Zero is none. */
struct service {
    struct load_sum seconds;
    int64_t at;
};

struct bidder {
    const struct edf *schedule; /* As of now, on the quoted capacity. */
    uint64_t memory;            /* All that such tasks could have. */
    struct service service;
};

/* How long the work takes on `cpu` millicores; at least 1. */
int64_t bid_run_ms(int64_t work_ms, uint64_t cpu, double speed);
/* `fits` says only whether every deadline would be met: memory and the rest are for the caller. */
struct bid bid_make(const struct bidder *host, struct edf_task task);
void service_add(struct service *s, struct load_sum seconds, int64_t now_at);

struct candidate_bid candidate_bid_of(const struct bid *bid);
void host_sum_add(struct host_sum *sum, const struct host_sum *part);
