/* state.h: the runner's own state. Only runs with a supervisor are held here; the rest are on disk. */
#pragma once

#include "cnagent/runner/proc.h"
#include "cnagent/runner/requests.h"
#include "cnagent/runner/runfile.h"
#include "cnagent/runner/runner.h"

enum interest {
    INTEREST_NONE, /* It was found on disk, and the core has not asked for it. */
    INTEREST_LAUNCHED,
    INTEREST_ADOPTED,
};

struct followed {
    struct runner *runner;
    char name[NAME_SIZE];
    enum interest interest;
    struct run_status status;
    struct channel *channel; /* NULL between connections. */
    struct checker *checker; /* NULL unless it is a replica that runs. */
    VEC(struct buf) outbox;  /* Requests that the socket has had no room for. */
    bool told_started, watching, swept;
    bool cpu_known; /* Whether `cpu_us`, which has been reported, is a base for a rate. */
    uint64_t cpu_us;
};

/* A READ or a FEED that has not had its news. */
struct waiter {
    struct run_order order; /* Without its pointers. */
    int64_t until_ms;
    bool due; /* Something may have changed. */
};

struct runner {
    uv_loop_t *loop;
    const struct runner_settings *settings;
    runner_news_fn *tell;
    void *context;
    char *state_dir, *runs_dir;
    int runs; /* The descriptor of `runs_dir`, or -1 while that does not exist. */
    uint64_t boot_id;
    bool boot_noted, rebooted, stopped;
    bool checkers_due; /* Some replica may lack a checker. */

    struct map followed;
    VEC(struct run_news) news;
    VEC(struct waiter) waiters;
    uv_idle_t soon;
    uv_timer_t timer;
    uv_signal_t children;

    int64_t sampled_ms;           /* 0 before the first sample. */
    VEC(struct run_use) uses;     /* The last sample. */
    VEC(struct run_use) leftover; /* Microseconds of CPU, of runs that have ended since. */
    unrelated_list unrelated;
};

/* runner.c */
void runner_wake(struct runner *r);
void runner_post(struct runner *r, enum news_kind kind, const char *name, const struct run_status *status);

/* rundir.c. Those that return a descriptor return -1 with errno. */
int rundir_open(struct runner *r, struct error *err);
int rundir_prepare(struct runner *r, struct error *err);
bool rundir_is_name(const char *name);
int rundir_enter(const struct runner *r, const char *name);
int rundir_listen(const struct runner *r, const char *name);
int rundir_connect(const struct runner *r, const char *name);
void rundir_remove(const struct runner *r, const char *name);

/* launch.c */
void runner_launch(struct runner *r, const struct run_order *order);
/* Starts a supervisor that does `task`, and returns a connection to it, or -1. */
int runner_spawn(struct runner *r, const char *name, const char *task, struct error *err);

/* follow.c */
void follow_launched(struct runner *r, const char *name, uint64_t port, int connection);
void follow_existing(struct runner *r, const char *name, enum interest interest);
void follow_send(struct followed *f, struct run_request request, struct bytes input);
void follow_drop(struct followed *f);

/* ports.c */
int ports_choose(const struct runner *r, uint64_t *port, struct error *err);
/* Puts the plan's port in its variables and arguments. */
void ports_substitute(struct run_plan *plan, struct arena *arena);

/* checkers.c */
/* Starts a checker for each running replica that has none. It may bring news. */
void checkers_start(struct runner *r);
void checker_stop(struct followed *f);

/* waiters.c */
void waiters_add(struct runner *r, const struct run_order *order);
void waiters_wake(struct runner *r, const char *name);
/* Returns when to call it again. */
int64_t waiters_serve(struct runner *r);

/* uses.c */
void uses_note_ending(struct followed *f);
