/* runner.h: a host's processes, in the simulator. They outlive the agent but not the machine, and their
 * command is a script: "sleep MS", "exit STATUS", "hold BYTES" of memory and "burn MILLICORES", in any order,
 * "work MS" for time that counts only while it is not paused, "compute MS" for CPU time, or "stubborn" to
 * ignore TERM and burn through pauses. Each writes its environment to stdout, and copies stdin after it. A
 * replica passes its checks, after "warm MS" if it has that. "print BYTES" adds to its output, "make BYTES"
 * leaves a result that depends on its inputs and its index, and with a checkpoint its "sleep" goes on where
 * an earlier round's stopped. */
#pragma once

#include "cnagent/core/orders.h"
#include "common/base/vec.h"
#include "common/tree/blob.h"

struct machine;

/* In milliseconds of one core. */
struct computation {
    double needed, done, saved, cores;
    int64_t at_ms;
};

struct process {
    char name[NAME_SIZE], job[NAME_SIZE];
    int64_t started_ms, ends_ms, deadline_ms; /* On the world's clock. */
    struct amounts uses;
    struct ending ending;
    bool stubborn, stopped, removed;
    bool was_frozen;   /* For its host's owner, at any time. */
    uint64_t told_run; /* One more than the run of the agent that has heard of its end. */
    struct buf output;
    VEC(struct pending_news *) readers; /* Those that wait for more. */
    uint64_t taken;
    int64_t work_ms, timed_ms; /* What was left to do when it got its timetable, and when that was. */
    VEC(int64_t) switches_ms;
    struct computation computation;
    struct amounts limits;
    struct run_backup backup; /* The machine owns its bytes. */

    bool collects, has_checkpoint, damaged, unstored;
    uint64_t inputs_digest, result_bytes;
    int64_t resumed_ms; /* What its checkpoint says that earlier rounds did. */
    struct run_files files;

    /* Of a replica. A test may set the last four as it goes. */
    uint32_t port;
    bool has_metrics;
    int64_t check_every_ms, warm_ms, counted_ms;
    double requests;
    double rate, latency_s; /* Every request takes up to that long. */
    bool sick, mute;        /* Its health check fails; its scrapes do. */
};

typedef VEC(struct process *) process_list;

/* The value of a variable that it was given, or -1. */
int64_t process_number(const struct process *p, const char *variable);
/* When it ends or ended, as things stand. */
int64_t process_end_ms(const struct process *p);

struct ending process_ending(const struct process *p);
/* Whether its timetable has it stopped at that time. */
bool process_is_paused(const struct process *p, int64_t at_ms);

/* The CPU time that it has had for its "compute", with that of the rounds that it resumes. */
double process_computed_ms(const struct process *p, int64_t at_ms);
/* Call it when the CPU that they get may have changed. */
void processes_pace(struct machine *m);
void processes_obey(struct machine *m, const struct run_order *order);
/* Sets `uses`, which has room for all its processes. Returns how many are running. */
size_t processes_use(const struct machine *m, struct run_use *uses);
/* Before the agent starts. */
void processes_find(struct machine *m);
void processes_power_off(struct machine *m);
void processes_free(struct machine *m);

/* Appends bytes that depend on the seed, and do not compress. A result's seed is hash_bytes() of all the
 * inputs' contents, plus its index. */
void sim_content(uint64_t seed, size_t size, struct buf *out);
/* A tree of one file. Its root is empty if the sink failed. */
struct blob_ref sim_tree_of(const char *name, struct bytes content, struct blob_sink sink);
/* Appends the contents of all its files. */
int sim_tree_read(const struct blob_ref *root, struct blob_source source, struct buf *out, struct error *err);
