/* service.h: a command that is kept running in replicas. proto/ogive.proto explains each field. */
#pragma once

#include "common/model/job.h"

enum {
    SERVICE_NAME_MAX = 28, /* The ids of its replicas' jobs are made of it. */
    REPLICAS_MAX = 1000,
    REPLICA_ROWS_MAX = 2 * REPLICAS_MAX, /* With those that are on their way out. */
    SERVICE_EVENTS_MAX = 50,
    REMARK_SIZE = 320,
    LEARNT_BYTES_MAX = 1 << 20,
};

struct service_spec {
    char name[NAME_SIZE];
    struct invocation invocation;
    struct request request;
    char site[NAME_SIZE];
    struct checks checks;
    uint32_t min_replicas, max_replicas;
    uint64_t min_cpu, max_cpu;
    int64_t latency_ms;
    char scaler[NAME_SIZE];
    int64_t period_ms, settle_ms;
    double target_use, violations;
    int64_t start_within_ms, lost_after_ms;
    uint32_t surge;
    int64_t steady_ms, stop_delay_ms;
    bool resize_first;
};

struct rescaling {
    bool sets_min, sets_max;
    uint32_t min_replicas, max_replicas;
    uint64_t cpu;
};

struct service_load {
    double rate, latency_s;
};

enum replica_state {
    REPLICA_QUEUED,
    REPLICA_STARTING,
    REPLICA_READY,
    REPLICA_UNHEALTHY,
    REPLICA_LOST,
    REPLICA_STOPPING,
    REPLICA_STATE_COUNT
};

struct replica_row {
    char job[NAME_SIZE];
    uint32_t revision;
    enum replica_state state;
    char site[NAME_SIZE], host[NAME_SIZE];
    char address[ADDRESS_SIZE];
    uint32_t port;
    bool published;
    uint64_t cpu;
    char note[NOTE_SIZE];
};

struct service_event {
    int64_t wall_ms;
    char kind[NAME_SIZE];
    uint32_t replicas;
    uint64_t cpu;
    char reason[REMARK_SIZE];
};

enum service_state {
    SERVICE_STARTING,
    SERVICE_READY,
    SERVICE_WAITING,
    SERVICE_FAILING,
    SERVICE_ROLLING,
    SERVICE_STALLED,
    SERVICE_DELETING,
    SERVICE_STATE_COUNT
};

struct service_row {
    char owner[OWNER_SIZE];
    struct service_spec spec;
    enum service_state state;
    char note[REMARK_SIZE];
    uint32_t revision, wanted, ready;
    uint64_t cpu;
    int64_t created_wall_ms;
    char source[NAME_SIZE];
    struct service_load load;
    double cpu_use;
    const struct replica_row *replicas;
    size_t n_replicas;
    const struct service_event *events;
    size_t n_events;
    struct service_event latest;
    char file[4 * NOTE_SIZE];
};

struct service_record {
    struct identity user;
    struct service_row row;
    const struct service_spec *fallback;
    uint32_t fallback_revision, last_revision, last_replica;
    bool proven, reported, deleted;
    char stall[REMARK_SIZE];
};

struct learnt_record {
    char owner[OWNER_SIZE], name[NAME_SIZE];
    struct bytes saved;
};

parse_fn parse_service_name; /* char[NAME_SIZE] */
/* All but whether there is such a scaler, which only a scheduler can say. */
int service_spec_check(const struct service_spec *spec, struct error *err);
/* The job of one replica, without its id and owner. It borrows from `spec`. */
struct job service_spec_job(const struct service_spec *spec);
/* A bound that is not given yields to one that is. */
void service_spec_rescale(struct service_spec *spec, const struct rescaling *change);

const char *service_state_name(enum service_state state);
const char *replica_state_name(enum replica_state state);
/* Appends HOST:PORT, with an IPv6 address in brackets. */
void replica_endpoint(const struct replica_row *replica, struct buf *out);
/* Appends a line of that for each that is published. */
void replicas_list_endpoints(const struct replica_row *replicas, size_t n, struct buf *out);
