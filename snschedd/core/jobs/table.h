/* table.h: all jobs, in memory and in the store. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* How long an attached job outlasts its client. */
#define ABANDON_MS (10 * SECOND_MS)

/* A run that starts once its record is stored. */
struct unstarted {
    struct tracked_run *run;
    uint64_t transaction;
};

struct jobs {
    struct map by_id;
    VEC(struct job_entry *) all; /* Oldest first. */
    struct map crowded;          /* The owners who keep too many runs. */
    struct map backlogs;         /* By owner. */
    uint64_t last_order;
    int64_t sweep_ms;
    VEC(struct unstarted) unstarted;
    VEC(struct waiter) waiters;
    int64_t waiters_due_ms;
    VEC(struct job_entry *) ended; /* Those whose dependents have yet to be told. Each counts as a holder. */
    struct map possible;           /* The requests that surveys have found hosts for since `possible_ms`. */
    int64_t possible_ms;
    struct recovery *recovery; /* NULL unless it is recovering from damage. */
};

struct job_entry *job_table_find(const struct scheduler *s, const char *owner, const char *id);
struct job_entry *job_table_add(struct scheduler *s, const struct job_record *record);
struct tracked_run *job_table_add_run(struct job_entry *j, const struct run *run);
struct store_key job_table_run_key(const struct run *r);
/* The mark by which this scheduler knows its own runs on hosts. */
uint64_t job_table_own_source(const struct scheduler *s);
void job_table_save(struct scheduler *s, struct job_entry *j);
uint64_t job_table_save_run(struct scheduler *s, struct tracked_run *r);
/* `r` is NULL for a change to the job itself. */
void job_table_note_change(struct scheduler *s, struct job_entry *j, struct tracked_run *r);
/* Starts no more of the job, and with `stopping` ends what runs. */
void job_table_close(struct scheduler *s, struct job_entry *j, struct ending why, bool stopping);
void job_table_forget(struct scheduler *s, struct job_entry *j);
/* Queues the waiting tasks of a job that was restored. */
void job_table_queue_all(struct scheduler *s, struct job_entry *j);
