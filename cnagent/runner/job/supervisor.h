/* supervisor.h: the state of ogive-job, which supervises one run. Its stdin is the run's listening socket.
 * It keeps the agent's uid, so where that is root the job can do nothing to it. */
#pragma once

#include "cnagent/runner/job/tree.h"
#include "cnagent/runner/spool.h"
#include "common/method/deadline/edf.h"

enum { LISTENER = 0 };

/* What the job has not read yet of its stdin. */
struct job_input {
    int pipe; /* -1 once closed. */
    struct buf waiting;
    uint64_t received;
    bool ends;
};

/* The limits of the run's unit, which a helper program changes. */
struct unit_limits {
    uint64_t cpu, memory;
    bool stale;
    pid_t helper; /* 0 while none is at work. */
    int64_t retry_ms;
    int events; /* The cgroup's memory.events, or memory.oom_control under version 1; or -1. */
};

struct pauses {
    struct timetable table;
    bool paused;
    int64_t repeat_ms;
};

/* What becomes of the processes that are left when the command has exited. */
struct leftovers {
    int64_t since_ms; /* 0 while the command runs, and if it was stopped. */
    size_t steps;     /* How many of the steps that end them have been taken. */
    int64_t cutoff_ms, held_since_ms;
};

/* A disk that refuses output. */
struct full_disk {
    int64_t since_ms, last_ms;
};

/* ogive-job-files, while it is at work. */
struct files_helper {
    pid_t pid; /* Or 0. */
    int report;
};

struct supervisor {
    const char *path; /* Of the run's folder. */
    int folder;
    struct run_plan plan;
    struct run_status status;

    int agent; /* -1 while none is connected. */
    bool owes_status, watched;

    struct job_tree tree;
    int outputs[STREAM_COUNT]; /* -1 once closed. */
    struct spool spools[STREAM_COUNT];
    struct job_input job_input;
    struct unit_limits unit;
    struct pauses pauses;
    struct leftovers leftovers;
    struct full_disk full_disk;
    struct files_helper helper;

    int64_t folder_check_ms, kills_since_ms;
    int64_t deadline_ms, kill_at_ms; /* `kill_at_ms` is NEVER until the job is being stopped. */
};

/* supervise.c */
/* Returns once the ending is in the status and no process of the job is left. */
void supervise(struct supervisor *s);
void supervisor_stop(struct supervisor *s, enum cause cause, bool at_once, const char *note);

/* For a stop that the agent asks for. With a `grace_ms`, the job may have longer than usual. */
void supervisor_stop_as_asked(struct supervisor *s, const struct run_request *request);

/* files.c */
/* Returns whether the command may start. Otherwise the status says why not. */
bool files_unpack(struct supervisor *s);
/* Starts to save its checkpoint, if the last one is `stored`. Call files_saved() when the helper is reaped.
 */
void files_save(struct supervisor *s, const struct hash *stored);
void files_saved(struct supervisor *s);
/* Packs its checkpoint and results, once no process of the job is left. */
void files_collect(struct supervisor *s);

/* leftovers.c */
void leftovers_begin(struct supervisor *s, int64_t now_ms);
/* Whether a stop now cuts off work that may be part of the job's result. */
bool leftovers_are_running(const struct supervisor *s);
/* Returns when to call it again. */
int64_t leftovers_end(struct supervisor *s, int64_t now_ms);

/* control.c */
void control_accept(struct supervisor *s);
void control_receive(struct supervisor *s);
/* Sends the status if one is owed and there is room. */
void control_send(struct supervisor *s);

/* streams.c */
void streams_collect(struct supervisor *s, enum stream stream);
/* Tries again to store what a full disk refused. Returns when to call it again. */
int64_t streams_retry(struct supervisor *s, int64_t now_ms);
/* Takes in what the pipes still hold, whatever the cap. */
void streams_finish(struct supervisor *s);
void streams_feed(struct supervisor *s, const struct run_request *request, struct bytes input);
void streams_push_input(struct supervisor *s);
void streams_close_input(struct supervisor *s);

/* limits.c */
void limits_find_cgroup(struct supervisor *s);
struct meter_duties limits_meter_duties(const struct supervisor *s);
/* Lists in the status the limits that cannot be enforced. */
void limits_declare(struct supervisor *s);
void limits_amend(struct supervisor *s, uint64_t cpu, uint64_t memory);
/* Starts the helper if it is needed. Returns when to call it again. */
int64_t limits_apply(struct supervisor *s, int64_t now_ms);
void limits_check_cgroup(struct supervisor *s);
/* Acts on what the meter has found. */
void limits_check_meter(struct supervisor *s);
uint64_t limits_cpu_used_us(const struct supervisor *s);
uint64_t limits_peak_memory(const struct supervisor *s);

/* pauses.c */
void pauses_start(struct supervisor *s);
/* Whether its timetable has it paused. Sets when that changes. */
bool pauses_by_timetable(const struct supervisor *s, int64_t now_ms, int64_t *next_ms);
void pauses_replace(struct supervisor *s, struct bytes switches);
/* Returns when to call it again. */
int64_t pauses_apply(struct supervisor *s, int64_t now_ms);
