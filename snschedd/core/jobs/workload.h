/* workload.h: the work that runs and waits here, and what that means for one job's start and finish. */
#pragma once

#include "common/method/queue/finish.h"
#include "snschedd/core/jobs/job.h"

struct workload;

/* A job's view of the cores that will come free, and of the work that gets them first. */
struct job_prospect {
    struct task_bag bag;
    const struct ramp *free[CERTAINTY_COUNT];
    double promised_ahead; /* The work of promises that were made before. */
    double ahead_of_first; /* With that of the other jobs that fair shares put before its next task, */
    double ahead_of_last;  /* and before its last. */
    double least_speed;    /* 0 if the hosts have not been asked. */
};

/* Takes stock of all jobs, unless that was done a moment ago. With `exactly`, no change since may be missed.
 */
void workload_update(struct scheduler *s, bool exactly);
/* `j` is NULL for a job that has yet to be taken. It lasts until stock is taken again. */
struct job_prospect workload_prospect(struct scheduler *s, const struct job *job, const struct job_entry *j);
/* The work that one more of the job's tasks adds within so long. */
double workload_cost(const struct job_entry *j, int64_t within_ms);
void workload_destroy(struct workload *w);
