/* scene.h: a network of hosts and a stream of tasks, and one method's way through them. */
#pragma once

#include "common/method/deadline/learned.h"
#include "common/method/topology/topology.h"
#include "sim/replay.h"

/* Seeds from here up are for training, and a comparison takes none of them. */
#define TRAINING_SEEDS (UINT64_C(1) << 63)

struct scene_host {
    uint64_t cpu, memory; /* On a trace, its first CPU quote. */
    double speed;
    struct series free; /* On a trace, its CPU as it really was. */
    uint64_t *quotes;   /* On a trace, for each slot from the start. */
};

struct scene_task {
    int64_t arrives_at, deadline_ms, work_ms;
    uint64_t cpu, memory, input_bytes; /* The memory includes the input. */
    uint32_t origin;
    uint32_t made_for; /* Its host in the schedule that it was cut from. */
};

struct scene_plan {
    const char *topology; /* sym16, caveman56, caveman625, or a file. */
    uint32_t sites;       /* 0 for the topology's usual number. */
    uint32_t tasks;       /* Roughly; 0 for 30 a host. */
    double load;
    uint64_t seed;
    const struct trace *trace; /* NULL for hosts whose capacity never changes. */
    int64_t from_ms;
    double availability;
};

struct scene {
    struct topology topology;
    struct scene_host *hosts;     /* One for each node. */
    VEC(struct scene_task) tasks; /* By arrival. */
    int64_t slot_ms, first_slot;  /* 0 without a trace. */
};

/* scene.c. Free the scene even after an error. */
int scene_make(struct scene *s, const struct scene_plan *plan, struct error *err);
void scene_free(struct scene *s);
/* networks.c */
int scene_network(struct topology *t, const struct scene_plan *plan, struct rng *rng, struct error *err);
/* traced.c: takes hosts from the trace, and quotes for `longest_ms` at each slot up to `until_at`. */
int scene_trace_hosts(struct scene *s, const struct scene_plan *plan, int64_t longest_ms, int64_t until_at,
                      struct rng *rng, struct error *err);

/* What was promised. */
struct admitted {
    size_t task;
    uint32_t host;
    int64_t ready_at, run_ms;
    uint64_t capacity; /* On which the host's schedule runs from then on. */
};

struct reserved {
    uint32_t edge;
    uint64_t width;
    int64_t from_at, until_at;
};

struct episode {
    VEC(struct admitted) admitted;
    VEC(struct reserved) reserved;
    double seconds; /* Of CPU time, for all decisions. */
};

/* For training. */
struct observer {
    void (*chose)(struct observer *o, const struct contest *c, size_t chosen, const double *scores);
    /* After a task's choices: the paper's reward, without its constant for a task that is placed. */
    void (*rewarded)(struct observer *o, double reward);
};

/* episode.c. `observer` may be NULL. */
struct episode episode_play(const struct scene *s, const struct chooser *chooser,
                            const struct learned *learned, struct rng *rng, struct observer *observer);
/* The schedule that the tasks were cut from, with each task's input already at its host. */
struct episode episode_reference(const struct scene *s);
void episode_free(struct episode *e);

/* baselines.c: chance, and greedy rules that, like `balance`, see the hosts' past load. */
extern const struct chooser chooser_random, chooser_ring_informed, chooser_least_loaded;

struct method_score {
    double phi;
    size_t unscheduled, missed;
    size_t missed_within_quote; /* Though the host had the cores whenever the task's schedule needed them. */
    size_t overbooked;          /* Times that a link or a host's memory was. */
};

/* referee.c: runs what was admitted, with none of the code that admitted it. */
struct method_score referee_rule(const struct scene *s, const struct episode *e);
