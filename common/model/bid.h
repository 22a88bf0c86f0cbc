/* bid.h: a task with a deadline, and what hosts say to one. proto/ogive.proto explains each field. */
#pragma once

#include "common/base/quantity.h"

/* A request without a deadline has all of these zero. */
struct timing {
    int64_t deadline_ms;
    int64_t work_ms; /* On one core of speed 1. */
    uint64_t input_bytes;
    char input_site[NAME_SIZE];
    int64_t transfer_ms;
};

struct load_sum {
    double cpu, memory;
};

struct bid {
    bool fits;
    int64_t transfer_ms, run_ms, finish_ms;
    struct load_sum ahead;       /* The shares that are taken from now to the deadline. */
    struct load_sum past, added; /* In seconds of the whole host. */
};

/* Sums over hosts. */
struct host_sum {
    uint32_t hosts;
    struct load_sum ahead, past;
};

/* A host's bid, with the hosts that it speaks for: itself within its site, and its site beyond. */
struct candidate_bid {
    struct bid bid;
    struct host_sum host_sum;
};
