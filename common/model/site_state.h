/* site_state.h: what a site's gateways leave with its schedulers. proto/ogive.proto explains each field. */
#pragma once

#include "common/model/lease.h"

enum { HOLDINGS_MAX = 2048 };

struct holding {
    char owner[OWNER_SIZE];
    struct amounts amounts;
    uint64_t gpus, leases;
    int64_t left_ms;
};

struct host_record {
    char host[NAME_SIZE], gateway[NAME_SIZE];
    uint64_t incarnation, sequence;
    int64_t age_ms;
    const struct holding *holdings;
    size_t n_holdings;
    int64_t stored_wall_ms;
};

struct site_state {
    const struct host_record *hosts;
    size_t n_hosts;
    const struct host_record *asked;
};
