/* steps.h: a batch is an array whose tasks each have a step: their own arguments, and a lane on a host. A
 * lane has one task at a time in the queue or running. The steps come, and are stored, in pages. */
#pragma once

#include "snschedd/core/jobs/job.h"

bool steps_are_missing(const struct job_entry *j);
/* `j` is NULL before the first page. */
int steps_check(const struct job *job, const struct job_entry *j, const struct step_page *page,
                struct error *err);
/* Returns whether any of the page was new. */
bool steps_add(struct scheduler *s, struct job_entry *j, const struct step_page *page);
/* `j` is NULL if the page's job is gone. */
void steps_restore(struct scheduler *s, struct job_entry *j, const struct step_page *page);
/* Queues the first task of each lane, once all steps have come, or when a batch that has ended is requeued.
 */
void steps_start(struct scheduler *s, struct job_entry *j);
void steps_note_end(struct scheduler *s, struct job_entry *j, uint32_t index);
/* A task that had ended and must run again waits for a turn in its lane. Returns false if it has the turn, or
 * if the job is no batch. */
bool steps_put_back(struct scheduler *s, struct job_entry *j, uint32_t index);
/* The host to try first, or NULL. */
const struct place *steps_place(const struct job_entry *j, uint32_t index);
/* The command of a task. The job need not be a batch. */
struct invocation steps_invocation(const struct job_entry *j, const struct invocation *common, uint32_t index,
                                   struct arena *arena);
/* The stated work of a task, or 0. The job need not be a batch. */
int64_t steps_work_ms(const struct job_entry *j, uint32_t index);
/* The task's own inputs, if it has any. */
struct blob_ref steps_inputs(const struct job_entry *j, uint32_t index);
size_t steps_bytes(const struct job_entry *j);
/* Drops them from memory and from the store, once no task can start again. */
void steps_drop(struct scheduler *s, struct job_entry *j);
void steps_free(struct steps *steps);
