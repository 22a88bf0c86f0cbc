/* traffic.h: a user who keeps many requests in flight on one connection, and times the answers. */
#pragma once

#include "common/daemon/node/node.h"

enum { LATENCY_BINS = 1024 };

/* Zero is empty. */
struct outcomes {
    uint64_t done, refused, errors;
    uint64_t latencies[LATENCY_BINS]; /* Of all three. */
    double longest_ms;
};

/* Within 2%, and never too low. NAN when it is empty. */
double outcomes_quantile_ms(const struct outcomes *o, double share);

/* The owner may change the first group, and then wakes the node. */
struct traffic {
    enum op op;       /* OP_MATCH, OP_LEASE, or OP_RELEASE of the oldest lease. */
    uint64_t left;    /* How many more to send. */
    size_t in_flight; /* The most at once. */
    double per_s;     /* The most requests a second; 0 for no limit. */
    bool watching;    /* Keeps `hosts_up` and `announced_bytes` current. */
    struct outcomes *into;

    uint32_t hosts_up, hosts_grouped, announced_bytes;
    uint64_t sent;
    struct error last_error;

    struct node *node;
    link_id link;
    uint64_t *started_ns; /* For each request in flight, as is the number of its lease. */
    uint64_t *numbers;
    VEC(size_t) idle;
    VEC(uint64_t) held; /* From `first_held` on, oldest first. */
    size_t first_held, looking;
    uint64_t last_number;
    int64_t look_at_ms, resume_at_ms;
    struct bucket pace;
};

/* `t` stays the caller's, with `in_flight` set for good. The node frees what it points to. */
struct node *traffic_create(struct traffic *t, const struct node_settings *settings);
size_t traffic_held(const struct traffic *t);
bool traffic_is_idle(const struct traffic *t);
