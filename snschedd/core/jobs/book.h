/* book.h: for snschedd/core/jobs and services. Only jobs and their runs are stored; the state of a task
 * follows from them, in the same way before and after a restart. */
#pragma once

#include "snschedd/core/jobs/jobs.h"

struct tracked_run {
    struct run run;
    struct job_entry *job;
    size_t change; /* Its last place in the job's `changes`. */
    enum cause stop;
    int64_t heard_ms, failing_ms;
    int64_t ends_ms;     /* Its lease ends by then, */
    int64_t extended_ms; /* or by then, if an extension that was sent arrives. */
    unsigned failures;
    bool answered; /* In this round. */
};

/* One task of a job. ("Task" is taken, in this core.) */
struct element {
    VEC(struct tracked_run *) runs; /* By round, then rank. */
    enum job_state state;
    uint32_t lane; /* One more than the lane of a batch that it keeps busy, or 0. */
    bool strayed;  /* That lane's host refused it. */
};

/* What one user's unfinished jobs take. */
struct backlog {
    uint32_t jobs, tasks;
    size_t bytes;
};

struct job_entry {
    struct job_record record;
    struct arena arena;
    struct element *elements;
    struct steps *steps;     /* For a batch. */
    struct replica *replica; /* While a service has it as one. */
    uint32_t tally[JOB_STATE_COUNT];
    uint32_t first_bad, latest;        /* Elements; UINT32_MAX for none. */
    VEC(struct tracked_run *) changes; /* NULL stands for the job itself. */
    size_t n_runs;
    int64_t started_wall_ms, active_wall_ms;
    int64_t waits_from_ms; /* A restart begins it anew, as the wall clock may have been stepped. */

    VEC(uint32_t) waiting; /* Elements, the next one last. */
    uint32_t placing;
    struct line *line; /* While some are waiting. */
    bool id_is_unused; /* Its first lease can have its own id. */

    uint64_t batch;         /* The last with its record. */
    bool restored;          /* From the store, so it is there even without a batch. */
    bool paused;            /* After damage: nothing of it starts until its hosts have been asked. */
    bool accepted;          /* Its user has been told so, or may have been. */
    struct backlog counted; /* Its part of its owner's. */
    link_id client;         /* The attached one. */
    int64_t abandon_ms;
    unsigned holders; /* What points at it, beside the book and its line. */
    bool forgotten;
};

/* Jobs of one user that ask the same of hosts, so that one refusal speaks for them all. */
struct line {
    struct store_key key;
    VEC(struct job_entry *) jobs; /* Oldest first. */
    int64_t due_ms;
    unsigned window, placing, refusals;
    char why[NOTE_SIZE];
};

/* A client's query that waits for a batch, or for a job to change. */
struct waiter {
    struct task *task;
    struct job_entry *job;
    int64_t until_ms;
};

struct unstarted {
    struct tracked_run *run;
    uint64_t batch;
};

struct recovery {
    struct map accounted; /* Leases on hosts that need no asking about. */
    struct map lost_runs; /* The keys of runs whose records were damaged, and that no host has told of. */
    size_t asking;
    bool unanswered; /* For some lease that is active, in this survey. */
};

struct jobs {
    struct map by_id;
    VEC(struct job_entry *) all; /* Oldest first. */
    struct map backlogs;         /* By owner. */
    uint64_t last_order;
    int64_t sweep_ms;

    struct map lines_by_key;
    VEC(struct line *) lines;
    size_t next_line;
    unsigned placing;
    uint64_t endings;
    struct bucket refusals;
    int64_t queue_due_ms;

    VEC(struct unstarted) unstarted;
    VEC(struct waiter) waiters;
    int64_t waiters_due_ms;

    struct recovery recovery;
};

/* book.c: jobs in memory and in the store. */
int64_t book_wall_ms(const struct scheduler *s);
struct store_key book_run_key(const struct run *r);
struct job_entry *book_find(const struct scheduler *s, const char *owner, const char *id);
struct job_entry *book_add(struct scheduler *s, const struct job_record *record);
struct tracked_run *book_add_run(struct job_entry *j, const struct run *run);
void book_save(struct scheduler *s, struct job_entry *j);
uint64_t book_save_run(struct scheduler *s, struct tracked_run *r);
void book_note_change(struct scheduler *s, struct job_entry *j, struct tracked_run *r);
/* Starts no more of it, and with `stopping` ends what runs. */
void book_close(struct scheduler *s, struct job_entry *j, struct ending why, bool stopping);
void book_forget(struct scheduler *s, struct job_entry *j);
/* Queues what waits of a job that was restored. */
void book_queue_all(struct scheduler *s, struct job_entry *j);

/* recovery.c: after damage to the state. */
bool recovery_is_due(const struct boot *boot);
void recovery_start(struct scheduler *s, const struct boot *boot);
/* What marks a run as this scheduler's. */
uint64_t recovery_own_source(const struct scheduler *s);
/* A job in place of the run's, whose record is lost. NULL if the run names none. */
struct job_entry *recovery_stand_in(struct scheduler *s, const struct run *run);
/* Closes a batch that has begun, but lacks some of its steps. */
void recovery_check_steps(struct scheduler *s, struct job_entry *j);
/* Whether its commands are not known any more. */
bool recovery_is_damaged(const struct job_entry *j);

/* retention.c: forgets jobs that ended long ago, or that there is no room for. */
void retention_run(struct scheduler *s);

/* progress.c: how far a job has come. */
uint32_t progress_index(const struct tracked_run *r);
/* The runs of an element's last round. */
struct round {
    struct tracked_run *const *runs;
    size_t n;
};
struct round progress_round(const struct element *e);
/* Whether anything ran in an earlier round of its element. */
bool progress_has_run_before(const struct tracked_run *r);
/* Brings the element's state up to date, and returns whether that changed it. */
bool progress_judge(struct job_entry *j, uint32_t index);
/* Whether it would have ended even if it had not been closed. */
bool progress_is_final(const struct job_entry *j);
enum job_state progress_state(const struct job_entry *j);
int64_t progress_ended_wall_ms(const struct job_entry *j);
/* Its places are put in `arena`. */
struct job progress_row(const struct job_entry *j, struct arena *arena);

/* queue.c: finds leases for the elements that wait. */
void queue_add(struct scheduler *s, struct job_entry *j, uint32_t index);
void queue_add_later(struct scheduler *s, struct job_entry *j, uint32_t index);
void queue_remove(struct job_entry *j);
/* For a job that does not wait: places its first element now. */
void queue_jump(struct scheduler *s, struct job_entry *j);
/* Room may have come free. */
void queue_wake(struct scheduler *s);
int64_t queue_run(struct scheduler *s);

/* steps.c: batches. */
bool steps_are_missing(const struct job_entry *j);
/* `j` is NULL before the first page. */
int steps_check(const struct job *job, const struct job_entry *j, const struct step_page *page,
                struct error *err);
void steps_add(struct scheduler *s, struct job_entry *j, const struct step_page *page);
void steps_restore(struct scheduler *s, const struct step_page *page);
/* Queues the first task of each lane, once all steps have come. */
void steps_start(struct scheduler *s, struct job_entry *j);
void steps_note_end(struct scheduler *s, struct job_entry *j, uint32_t index);
/* The host to try first, or NULL. */
const struct place *steps_place(const struct job_entry *j, uint32_t index);
/* For an element of any job. */
struct invocation steps_invocation(const struct job_entry *j, const struct invocation *common, uint32_t index,
                                   struct arena *arena);
size_t steps_bytes(const struct job_entry *j);
/* From memory and from the store, once no task will start again. */
void steps_drop(struct scheduler *s, struct job_entry *j);
void steps_free(struct steps *steps);

/* minder.c: keeps in touch with each run's host. */
void minder_start(struct scheduler *s, struct tracked_run *r);
/* Passes on a signal, or with 0 the run's `stop`, at once. */
void minder_nudge(struct scheduler *s, const struct tracked_run *r, uint32_t signal);
void minder_stop(struct scheduler *s, struct tracked_run *r, enum cause cause);
/* Stops the other ranks of a round in which one has failed. */
void minder_stop_siblings(struct scheduler *s, const struct element *e);

/* desk.c: clients' queries. */
/* Tells whoever submitted it, and forgets it. */
void desk_turn_down(struct scheduler *s, struct job_entry *j, struct answer why);
/* Whether the task's user may see the owner's commands, which may hold secrets. */
bool desk_may_see(const struct task *t, const char *owner);
struct answer desk_unstorable(const struct scheduler *s);
int64_t desk_run(struct scheduler *s);
