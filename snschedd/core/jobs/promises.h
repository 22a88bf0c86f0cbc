/* promises.h: makes, guards and scores promises of when a job is done, and estimates that for all jobs. */
#pragma once

#include "snschedd/core/jobs/job.h"
#include "snschedd/core/task/task.h"

struct promises *promises_create(void);
void promises_destroy(struct promises *p);
void promises_restore(struct scheduler *s, const struct saved *saved);

/* Weighs a job that is not taken yet, once its outlook is fresh. Unless it returns true, it has refused the
 * task. */
bool promises_weigh(struct task *t, const struct job *job, struct eta *eta, struct finish_promise *promise);
/* Call it for each job that is taken or restored. */
void promises_watch(struct scheduler *s, struct job_entry *j);
/* Returns when to call it again. */
int64_t promises_run(struct scheduler *s);
/* The order's choice, or in its place a promised job that cannot spare the room. */
struct order_choice promises_guard(struct scheduler *s, struct order_choice choice);
/* A task of the job has been given room. */
void promises_note_start(struct scheduler *s, const struct job_entry *j);

struct eta promises_eta(struct scheduler *s, const struct job_entry *j);
/* It borrows from the scheduler. */
struct finish_tallies promises_tallies(struct scheduler *s);
