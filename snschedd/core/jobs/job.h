/* job.h: one job, and how far it has come. Only jobs and their runs are stored. The state of each task
 * follows from them, in the same way before and after a restart. */
#pragma once

#include "common/method/queue/finish.h"
#include "common/method/queue/order.h"
#include "snschedd/core/state.h"

struct lease_order;

/* How far a run's files have come. None of it is stored. */
struct run_transit {
    struct task *tracker, *collector; /* Each is NULL unless it is at work. */
    struct host_transfer *transfer;
    uint64_t seen;        /* The version in its host's last answer. */
    uint64_t transaction; /* That which stores its checkpoint. */
    bool is_over;         /* Its host says that it has ended. */
    bool host_keeps;      /* Its host has something that it keeps until it is told not to. */
    char *failure;        /* What could not be moved, and why; or NULL. */

    int64_t checkpoint_failed_ms;
    bool last_checkpoint_failed;
    uint64_t followed[STREAM_COUNT]; /* How far an attached client has read. */
    bool awaits_client, output_done, output_gone;
    bool is_being_fed, is_fed;
};

struct tracked_run {
    struct run run;
    struct job_entry *job;
    size_t change; /* Its last index in the job's `changes`. */
    enum cause stop;
    int64_t heard_ms, failing_ms;
    int64_t ends_ms;     /* Its lease ends by this time, unless it is extended. */
    int64_t extended_ms; /* When it ends if an extension that was sent arrives. */
    unsigned failures;
    double charged; /* The cores that it holds against its owner's share. */
    /* Its lease starts later, and its host has not been sent the job. It is due at `starts_ms`. */
    bool booked;
    int64_t starts_ms;
    bool answered;                              /* Its host has answered the present poll. */
    struct stream_record *output[STREAM_COUNT]; /* Each is NULL while it is empty. */
    struct run_transit transit;
};

struct job_task {
    VEC(struct tracked_run *) runs; /* Ordered by round, then rank. */
    enum job_state state;
    uint32_t lane;  /* One more than the lane of a batch that it keeps busy, or 0. */
    bool left_lane; /* That lane's host refused it, so it may run anywhere. */
};

/* What one user's unfinished jobs take. */
struct backlog {
    uint32_t jobs, tasks;
    size_t bytes;
};

/* A job's place among those that wait. */
struct job_turn {
    struct order_job order;
    struct appointment deadline; /* When its wait runs out. */
    uint32_t ahead;              /* The jobs before it in the queue's listing of that number. */
    uint64_t listing;
    bool any_smaller; /* Some run has had less CPU than it asked for. */
    bool fills;       /* Its longest task has been refused, so its shortest is tried. */

    VEC(struct job_entry *) dependents; /* The jobs to tell of its end. Each counts as a holder. */
    bool is_due;                        /* Its start has come, whatever the clock does next. */
    bool booking_refused;               /* Its booker has yet to hear of that. */
    char *unbooked;                     /* Why the last booking was refused, or NULL. */
    uint32_t awaited;                   /* How many jobs have it on that list. */
};

/* A job's part of the workload, as of the stock of that number. */
struct job_load {
    uint64_t stock;
    bool is_known; /* Something says how long its tasks take. */
    struct task_bag bag;
    double own_ahead, promised_ahead; /* The work before it: its owner's, and that of earlier promises. */
};

/* How a controller, such as a service, follows and directs a job of its own. All must be set. */
struct job_hooks {
    /* The job has changed, or its host has not answered. */
    void (*changed)(struct scheduler *s, void *controller);
    /* May add to the query that is about to go to the job's host. */
    void (*prepare_poll)(void *controller, struct query *q);
    void (*heard)(struct scheduler *s, void *controller, const struct answer *a);
    /* May rule out hosts before a search. */
    void (*narrow_search)(void *controller, struct lease_order *order);
    /* The search has failed. Returns whether the next will rule out fewer hosts. */
    bool (*widen_search)(void *controller);
    /* No host has room. */
    void (*refused)(struct scheduler *s, void *controller, const char *why);
};

/* What a job has in the file store, over all its runs. */
struct kept_totals {
    uint64_t files, bytes; /* Of results. */
    uint64_t streams, output_lost;
};

struct job_stdin {
    struct stream_record *stream; /* NULL until it is needed. */
    bool busy;                    /* Its file is being written or measured. */
    uint64_t taken;               /* The most that any run has read. */
    uint64_t transaction;         /* That which stores it as complete. */
    VEC(uint64_t) pauses;         /* Of the tasks that wait for any of this to change. */
};

struct job_entry {
    struct job_record record;
    struct arena arena;
    struct job_task *tasks;
    struct steps *steps;           /* NULL unless it is a batch. */
    const struct job_hooks *hooks; /* NULL unless it has a controller. */
    void *controller;
    uint32_t tally[JOB_STATE_COUNT];
    uint32_t first_bad, latest; /* The first task that ended badly, and the last to start; or UINT32_MAX. */
    VEC(struct tracked_run *) changes; /* NULL stands for the job itself. */
    size_t n_runs;
    struct kept_totals kept;
    struct job_stdin input;
    int64_t started_wall_ms, active_wall_ms;
    int64_t waits_from_ms; /* A restart resets it, as the wall clock may have been stepped. */

    VEC(uint32_t) waiting; /* The tasks that are in the queue, the next one last. */
    uint32_t placing;
    struct queue_class *queue_class; /* NULL unless some are waiting or being placed. */
    struct job_turn turn;
    struct job_load load;
    bool id_is_unused; /* Its first lease can have the job's own id. */

    uint64_t transaction; /* The last write with its record, or 0. */
    bool restored;        /* It was read from the store. */
    bool paused;   /* The store was damaged, so nothing of it starts until its hosts have been asked. */
    bool accepted; /* Its user has been told that it was accepted, or may have been. */
    struct backlog counted; /* Its part of its owner's backlog. */
    link_id client;         /* The client that is attached to it. */
    int64_t abandon_ms;
    unsigned holders; /* References to it, other than those of the job table and the queue. */
    bool forgotten;
};

/* The runs of one try at a task, one for each rank. */
struct round {
    struct tracked_run *const *runs;
    size_t n;
};

/* Whether it has one that has yet to be settled. */
static inline bool job_has_promise(const struct job_entry *j)
{
    return j->record.promise.promised_wall_ms && j->record.promise.verdict == VERDICT_PENDING;
}

/* The index of the run's task in `tasks`. */
uint32_t progress_index(const struct tracked_run *r);
/* NULL if the job has no such run. */
struct tracked_run *progress_find_run(const struct job_entry *j, uint32_t index, uint32_t round,
                                      uint32_t rank);
/* The task's last round. */
struct round progress_round(const struct job_task *e);
/* Whether anything ran in an earlier round of the run's task. */
bool progress_has_run_before(const struct tracked_run *r);
enum rerun round_rerun(struct round round);
/* Whether a run that ends for this cause is followed by another round for free. */
enum rerun progress_rerun_for(const struct tracked_run *r, enum cause cause);
/* Whether another round takes its place whatever its host may yet say, so that its results do not count. */
bool progress_is_superseded(const struct tracked_run *r);
/* Whether a run that was given up may go on after all, as nothing has taken its place. */
bool progress_may_resume(const struct tracked_run *r);
/* Brings a task's state up to date, and returns whether that changed it. */
bool progress_judge(struct job_entry *j, uint32_t index);
/* Whether the job would have ended even if it had not been closed. */
bool progress_is_final(const struct job_entry *j);
/* Whether its commands were lost through damage to the store. */
bool progress_is_damaged(const struct job_entry *j);
enum job_state progress_state(const struct job_entry *j);
int64_t progress_ended_wall_ms(const struct job_entry *j);
/* The job as clients see it. Its places are put in `arena`. */
struct job progress_row(const struct job_entry *j, struct arena *arena);
