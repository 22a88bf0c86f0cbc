/* directory.h: services and their replicas in memory, and what can be read from them. */
#pragma once

#include "common/api/service/spec.h"
#include "snschedd/core/jobs/job.h"
#include "snschedd/core/task/task.h"

/* After a network outage, hosts are back within this long of each other. */
#define RETURN_MS (10 * SECOND_MS)

typedef VEC(struct latency_bin) bin_list;

/* A replica's running totals at one moment. */
struct request_totals {
    uint64_t cpu_spent;
    int64_t cpu_span_ms, scraped_ms;
    double requests, p95_s;
    bin_list bins;
};

/* What a replica did between two such moments. */
struct replica_meter {
    struct request_totals base, last;
    double millicores, rate;
    bin_list bins;           /* The counts are not cumulative. */
    int64_t cpu_ms, rate_ms; /* When `millicores` and `rate` were worked out, or 0 if they are unknown. */
    char trouble[NOTE_SIZE];
};

struct replica {
    struct replica_row row;
    struct service_entry *service;
    struct job_entry *job;
    int64_t born_ms;
    int64_t since_ms; /* When it came into its state. */
    int64_t stop_ms;  /* When it gets its TERM, if it is stopping. */
    bool served;      /* It has been ready at some time. */

    /* What its host has said since this scheduler started. */
    uint64_t version;
    enum fitness fitness;
    const char *leaving; /* Unless NULL, why its host wants it gone. */
    struct replica_meter meter;

    uint32_t host_limit;      /* Its search avoids hosts with more replicas of the service than this. */
    uint32_t next_host_limit; /* The limit to try if that search fails. */
    bool cannot_grow;         /* Its host refused it more CPU. */
    int64_t resize_ms;        /* When a resize may next be asked for; NEVER while one is in progress. */
};

/* The time since a scaler's last decision. */
struct period {
    int64_t began_ms, counted_ms;
    int64_t served_ms; /* How long any replica was ready, up to `counted_ms`. */
    double departed_cpu,
        departed_rate; /* The load of replicas that have left, times how long they were ready. */
};

struct service_entry {
    struct service_record record; /* The lists of its row are kept in `replicas` and `events`. */
    struct arena arena;           /* It holds the specs. */
    VEC(struct replica *) replicas;
    VEC(struct service_event) events;
    bool unsaved;
    uint64_t published; /* A digest of its endpoints, or 0 before they are first published. */
    int64_t due_ms;

    unsigned failures, rollout_failures;
    int64_t failed_ms;
    int64_t start_ms; /* No replica is started before this time. */
    char failure[REMARK_SIZE];
    struct place last_failed; /* Where a replica last failed. */
    uint64_t served_cpu;      /* The CPU of the smallest ready replica when there last was one, or 0. */
    int64_t stand_in_ms;      /* When stand-ins may start, or 0 while none is needed. */

    struct scaler *scaler;
    int64_t no_room_until_ms; /* Until then it does not resize first, as larger replicas found no room. */
    struct period period;
    int64_t decide_ms, save_model_ms;
    struct service_load report;
    char gap[NOTE_SIZE]; /* What was missing from the last period's load. */
    int64_t report_ms;   /* 0 if there has been no report since this scheduler started. */
};

/* What a new replica is made from. */
struct replica_plan {
    const struct service_spec *spec;
    uint32_t revision;
    uint64_t cpu;
};

/* A change that is answered once it is stored. */
struct pending_change {
    struct task *task;
    uint64_t transaction;
    const char *word;
};

/* A scaler's slow work, which runs off the event loop. */
struct service_study {
    struct work work;
    struct scaler_study *study;    /* NULL while none is running. */
    struct service_entry *service; /* NULL once its scaler has gone. */
    size_t turn;
};

struct services {
    VEC(struct service_entry *) all;
    struct map by_name;
    VEC(struct pending_change) pending;
    struct service_study study; /* One runs at a time, which leaves the other threads to the store. */
    int64_t due_ms;
};

struct store_key directory_key(const char *kind, const struct service_entry *e);
struct service_entry *directory_find(const struct scheduler *s, const char *owner, const char *name);
/* Copies both specs. `fallback` may be NULL. */
void directory_set_specs(struct service_entry *e, const struct service_spec *spec,
                         const struct service_spec *fallback);
/* The service with its lists. The replicas are put in `arena`. */
struct service_row directory_row(const struct service_entry *e, struct arena *arena);
void directory_log(struct scheduler *s, const struct service_entry *e, const struct service_event *event);
/* Logs a decision, and keeps it for `ogive service show`. */
void directory_note(struct scheduler *s, struct service_entry *e, const char *kind, const char *format, ...)
    PRINTF_LIKE(4);
/* The plan for new replicas. */
struct replica_plan directory_wanted(const struct service_entry *e);
/* The plan that last worked, for stand-ins. It may be the same. */
struct replica_plan directory_reserve(const struct service_entry *e);

/* Has the replica's service looked at on the next tick. */
void replica_wake(struct scheduler *s, const struct replica *r);
/* NULL while it is queued. */
struct tracked_run *replica_run(const struct replica *r);
/* Whether its host says now that it is ready. */
bool replica_is_serving(const struct replica *r);
/* Whether the service means to keep it, and not to replace it. */
bool replica_is_wanted(const struct replica *r);
