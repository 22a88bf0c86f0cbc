/* scaler.h: how many replicas a service should have, and how much CPU each. Pure: observations go in and
 * decisions come out. A method only says what it wants; the bounds, the size of a replica and the rule that
 * missing metrics never scale down are applied once, outside the methods. */
#pragma once

#include "common/base/buf.h"
#include "common/base/quantity.h"

enum { SCALER_REASON_SIZE = 200, SCALER_REPLICAS_MAX = 10000, SCALER_SAVED_MAX = 1 << 20 };

/* What the owner asked for. It may change from one step to the next, and nothing learnt is lost. */
struct scaler_goal {
    uint32_t min_replicas, max_replicas; /* 1 <= min <= max <= SCALER_REPLICAS_MAX. */
    /* Millicores of one replica: 0 < min <= usual <= max. Replicas have the usual size while their number can
     * follow the load. They grow once there are max_replicas, and shrink once there are min_replicas. */
    uint64_t min_cpu, usual_cpu, max_cpu;
    bool resize_first; /* They also grow to meet any rise at once, and their number follows if it lasts. */
    double latency_s;  /* The limit on p95 latency, or 0 for none. */
    /* For each of these, 0 takes the default. */
    double violations; /* The share of periods that may miss the limit: 0.01. For `ogive` and `predictive`. */
    double target_use; /* Of CPU: 0.6. What `hpa` aims at, and the middle of `threshold`'s band. */
    double penalty;    /* What `dqn` loses for a missed limit: 1. */
    int64_t startup_ms; /* How long a replica takes to be ready: learnt from `starting`. */
    int64_t settle_ms;  /* The wait before scaling down: 300 s for `hpa`, and on CPU alone five periods. */
};

/* One period, which ended at `at_ms`. A metric that is missing is NAN; one below 0 or infinite counts as
 * missing too. */
struct scaler_observation {
    int64_t at_ms;     /* Unix time, for the time of day. It may jump either way. */
    int64_t period_ms; /* Positive. Also the time until the next step. */
    double rate;       /* Requests a second, over all replicas. */
    double latency_s;  /* p95. */
    double cpu_use;    /* Cores that the ready replicas used, over the cores that they hold. It may pass 1. */
    uint32_t ready, starting; /* One that is yet to replace a lost one is starting. */
    uint64_t cpu;             /* Millicores of each replica. */
};

/* Always inside the goal's bounds. */
struct scaler_decision {
    uint32_t replicas; /* Ready and starting together. */
    uint64_t cpu;
    bool changed;                    /* It differs from what was observed. */
    char reason[SCALER_REASON_SIZE]; /* Such as "CPU use 91% is above 80%". Never empty. */
};

struct scaler_method;

/* "threshold", "hpa", "predictive", "dqn" or "ogive", which is the default. NULL if there is none. */
const struct scaler_method *scaler_named(const char *name);
/* The table in order, then NULL. */
const struct scaler_method *scaler_method_at(size_t index);
parse_fn parse_scaler; /* const struct scaler_method * */

/* The other calls assume a goal that passes. */
int scaler_check_goal(const struct scaler_goal *goal, struct error *err);

/* It starts with no history, and never holds more than about a megabyte. */
struct scaler *scaler_create(const struct scaler_method *method, uint64_t seed);
void scaler_destroy(struct scaler *s);
const struct scaler_method *scaler_method_of(const struct scaler *s);

/* Once a period. It takes microseconds, and longer with thousands of replicas. The decision need not be
 * carried out: the next observation tells. */
struct scaler_decision scaler_step(struct scaler *s, const struct scaler_goal *goal,
                                   const struct scaler_observation *seen);

/* Slow fitting and training. After a step, scaler_study_begin() returns a copy of what there is to learn
 * from, or NULL when nothing is due or a study is still out. scaler_study_run() touches only that copy, so
 * any thread may run it while steps go on. scaler_study_end() takes in the result and frees the study; if the
 * scaler is gone by then, call scaler_study_free() instead. A scaler that never studies is still sound. */
struct scaler_study *scaler_study_begin(struct scaler *s);
void scaler_study_run(struct scaler_study *study);
void scaler_study_end(struct scaler *s, struct scaler_study *study);
void scaler_study_free(struct scaler_study *study);

/* Appends all that it has learnt: at most SCALER_SAVED_MAX bytes, so save every few minutes, not each step.
 */
void scaler_save(const struct scaler *s, struct buf *out);
/* Refuses bytes that are damaged, or of another version or method, and then leaves `s` as it was. */
int scaler_restore(struct scaler *s, struct bytes saved, struct error *err);
