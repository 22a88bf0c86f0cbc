/* queue.h: the tasks of jobs that wait for a lease. Nothing here is stored, as it follows from the jobs and
 * their runs. */
#pragma once

#include "snschedd/core/jobs/job.h"

struct queue {
    struct map by_key;
    VEC(struct queue_class *) classes;
    size_t turn;      /* Which class goes first, modulo their number. */
    unsigned placing; /* Searches in progress. */
    uint64_t endings; /* Runs that have ended. A refusal is out of date once this has grown. */
    struct bucket refusals;
    int64_t due_ms;
};

struct queue *queue_create(void);
void queue_destroy(struct queue *q);
void queue_add(struct scheduler *s, struct job_entry *j, uint32_t index);
/* Adds a task that has run before, after a pause. */
void queue_add_later(struct scheduler *s, struct job_entry *j, uint32_t index);
/* Takes out the job's next task, and returns its index. */
uint32_t queue_take(struct job_entry *j);
void queue_remove(struct job_entry *j);
void queue_drop_empty_classes(struct queue *q);
/* Call it when room may have come free. */
void queue_wake(struct scheduler *s);
