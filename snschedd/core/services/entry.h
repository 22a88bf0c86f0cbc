/* entry.h: private to snschedd/core/services. */
#pragma once

#include "common/api/service/spec.h"
#include "snschedd/core/jobs/book.h"
#include "snschedd/core/services/services.h"

/* After an outage on the way to them, hosts are back within this long of each other. */
#define RETURN_MS (10 * SECOND_MS)

typedef VEC(struct latency_bin) bin_list;

/* A replica's running totals at one moment. */
struct request_totals {
    uint64_t cpu_spent;
    int64_t cpu_span_ms, scraped_ms;
    double requests, p95_s;
    bin_list bins;
};

/* What a replica did between two of them. */
struct replica_meter {
    struct request_totals base, last;
    double millicores, rate;
    bin_list bins;           /* Not cumulative. */
    int64_t cpu_ms, rate_ms; /* When each was worked out; 0 for never, or no longer. */
    char trouble[NOTE_SIZE];
};

struct replica {
    struct replica_row row;
    struct service_entry *service;
    struct job_entry *job;
    int64_t born_ms, since_ms; /* The second is when it came into its state. */
    int64_t stop_ms;           /* When one that is stopping gets its TERM. */
    bool served;               /* It has been ready. */

    /* From its host, since this scheduler started. */
    uint64_t version;
    enum fitness fitness;
    bool drained;
    struct replica_meter meter;

    uint32_t crowd, next_crowd; /* The most fellows that its host may have, in this search and the next. */
    bool cramped;               /* Its host would not let it grow. */
    int64_t resize_ms;          /* When that may next be asked; NEVER while it is. */
};

/* The time since a scaler's last decision. */
struct period {
    int64_t began_ms, counted_ms;
    int64_t served_ms;              /* With any replica ready, up to `counted_ms`. */
    double parted_cpu, parted_rate; /* Of those that have left, times their milliseconds in it. */
};

struct service_entry {
    struct service_record record; /* Its row's lists are kept below. */
    struct arena arena;           /* Of its specs. */
    VEC(struct replica *) replicas;
    VEC(struct service_event) events;
    bool unsaved;
    uint64_t published; /* A digest of its endpoints; 0 before the first. */
    int64_t due_ms;

    unsigned failures, rollout_failures;
    int64_t failed_ms, start_ms; /* Nothing is started before the second. */
    char failure[REMARK_SIZE];
    struct place shunned; /* Where the last one failed. */
    uint64_t served_cpu;  /* Of the smallest replica, when any was last ready; 0 if none has been. */
    int64_t stand_in_ms;  /* When stand-ins may start; 0 while none is called for. */

    struct scaler *scaler;
    struct period period;
    int64_t decide_ms, memorise_ms;
    struct service_load report;
    char gap[NOTE_SIZE]; /* What the last period's load lacked. */
    int64_t report_ms;   /* 0 for none since this scheduler started. */
};

/* What a new replica is made from. */
struct mould {
    const struct service_spec *spec;
    uint32_t revision;
    uint64_t cpu;
};

/* A change that is answered once it is stored. */
struct receipt {
    struct task *task;
    uint64_t batch;
    const char *word;
};

struct service_study {
    struct work work;
    struct scaler_study *study;    /* NULL while none is out. */
    struct service_entry *service; /* NULL once its scaler has gone. */
    size_t turn;
};

struct services {
    VEC(struct service_entry *) all;
    struct map by_name;
    VEC(struct receipt) receipts;
    struct service_study study; /* One at a time, which leaves the other threads to the store. */
    int64_t due_ms;
};

/* directory.c: services in memory and in the store. */
struct store_key directory_key(const char *kind, const struct service_entry *e);
struct service_entry *directory_find(const struct scheduler *s, const char *owner, const char *name);
struct service_entry *directory_add(struct scheduler *s, const struct service_record *record);
/* Copies them. `fallback` may be NULL. */
void directory_set_specs(struct service_entry *e, const struct service_spec *spec,
                         const struct service_spec *fallback);
/* With its lists, of which the replicas are put in `arena`. */
struct service_row directory_row(const struct service_entry *e, struct arena *arena);
void directory_log(struct scheduler *s, const struct service_entry *e, const struct service_event *event);
/* Logs a decision, and keeps it for `ogive service show`. */
void directory_note(struct scheduler *s, struct service_entry *e, const char *kind, const char *format, ...)
    PRINTF_LIKE(4);
void directory_delete(struct scheduler *s, struct service_entry *e, const char *why);
/* Brings the replicas in line with the spec, publishes, and stores. The service may be gone afterwards. */
void directory_tend(struct scheduler *s, struct service_entry *e);

/* replica.c: one replica, and its job. */
void replica_start(struct scheduler *s, struct service_entry *e, struct mould mould);
void replica_restore(struct scheduler *s, struct service_entry *e, const struct replica_row *row);
/* Takes it out of the endpoints, and stops it once load balancers have had time to notice. */
void replica_retire(struct scheduler *s, struct replica *r, const char *why);
/* Brings its state up to date with its job's. */
void replica_observe(struct scheduler *s, struct replica *r);
/* Stops it if that is due. Returns whether nothing is left of it to wait for. */
bool replica_is_over(struct scheduler *s, struct replica *r);
/* When time alone next changes something for it. */
int64_t replica_due_ms(const struct scheduler *s, const struct replica *r);
/* NULL while it is queued. */
struct tracked_run *replica_run(const struct replica *r);
/* Whether its host says now that it is ready. */
bool replica_is_serving(const struct replica *r);
void replica_free(struct replica *r);

/* steer.c: which replicas to start and to stop. */
void steer_service(struct scheduler *s, struct service_entry *e);
/* Whether it is one of those that the service wants, and not one to be replaced. */
bool steer_keeps(const struct replica *r);

/* rollout.c: revisions, and what failures mean for them. */
/* Returns whether the spec differs from the service's. */
bool rollout_apply(struct scheduler *s, struct service_entry *e, const struct service_spec *spec);
/* What new replicas get. */
struct mould rollout_wanted(const struct service_entry *e);
/* What last worked, for stand-ins. It may be the same. */
struct mould rollout_reserve(const struct service_entry *e);
enum blame { BLAME_NONE, BLAME_SOME, BLAME_ALL }; /* What a failure says against the replica's revision. */
void rollout_note_failure(struct scheduler *s, struct replica *r, enum blame blame, const char *why);
/* Once `steady` of the replicas that it keeps have been ready for long enough. */
void rollout_note_progress(struct scheduler *s, struct service_entry *e, uint32_t steady);

/* resize.c */
void resize_replica(struct scheduler *s, struct replica *r);

/* load.c: from the replicas' totals to a period's load. */
void meter_take_pulse(struct replica_meter *m, const struct pulse *v);
void meter_clear(struct replica_meter *m);
/* Before its state changes. */
void load_note_change(const struct scheduler *s, struct replica *r);
struct reading {
    struct scaler_observation seen;
    const char *source;
    char gap[NOTE_SIZE]; /* What is missing, or "". */
};
void load_begin(const struct scheduler *s, struct service_entry *e);
/* Ends the period. */
struct reading load_read(const struct scheduler *s, struct service_entry *e);

/* scaling.c: the scaler's decisions. */
/* Gives it the scaler that its spec names, and brings its size within the bounds. */
void scaling_prepare(struct scheduler *s, struct service_entry *e);
void scaling_recall(struct scheduler *s, struct service_entry *e, struct bytes saved);
void scaling_run(struct scheduler *s, struct service_entry *e);
/* Drops its scaler, and what that has learnt. */
void scaling_forget(struct scheduler *s, struct service_entry *e);
void scaling_free(struct services *services, struct service_entry *e);

/* status.c */
/* As the task's user may see it. */
struct service_row status_row(const struct task *t, const struct service_entry *e, struct arena *arena);
