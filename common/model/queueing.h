/* queueing.h: what decides when a job starts, and what daemons tell each other about that. proto/ogive.proto
 * explains each field. */
#pragma once

#include "common/model/eta.h"

enum {
    JOB_NAME_SIZE = 128,
    PRIORITY_MAX = 1000000,
    INDEX_RANGES_MAX = 1000,
    DEPENDENCIES_MAX = 1000,
    FAILED_LISTED_MAX = 1000,
};

struct index_range {
    uint32_t first, last, step;
};

struct dependency {
    char id[NAME_SIZE];
    bool any_ending;
};

struct queue_options {
    char name[JOB_NAME_SIZE];
    int32_t priority;
    bool idempotent;
    uint32_t most_running;
    const struct index_range *ranges;
    size_t n_ranges;
    const struct dependency *after;
    size_t n_after;
    bool must_be_possible;
    int64_t work_ms, longest_work_ms, by_ms;
};

enum wait_reason {
    WAIT_ROOM,
    WAIT_TURN,
    WAIT_DEPENDENCY,
    WAIT_LIMIT,
    WAIT_RETRY,
    WAIT_START,
    WAIT_REASON_COUNT
};

struct queue_status {
    enum wait_reason reason;
    uint32_t ahead;
    char first[NAME_SIZE], first_owner[OWNER_SIZE];
    uint32_t reserved_hosts;
    const uint32_t *failed;
    size_t n_failed;
    uint64_t least_cpu;
    struct eta eta;
    struct finish_promise promise;
};

enum rerun { RERUN_NONE, RERUN_FREE, RERUN_ASKED, RERUN_COUNT };

struct reservation_terms {
    uint64_t id;
    int64_t since_wall_ms, starts_in_ms, lasts_ms;
    bool insists;
};

struct opening {
    struct place place;
    int64_t starts_in_ms;
    bool ours, taken;
};

struct share_terms {
    double cores, user_share, site_share;
};

struct share_use {
    char owner[OWNER_SIZE];
    double core_hours, user_share, site_share;
    int64_t wall_ms;
};
