/* finish.h: when a bag of tasks is done, from the cores that are left for it and the work that is ahead of
 * it. Times are milliseconds from now, and work is cores times those. docs/methods/finish.md has the rules.
 */
#pragma once

#include "common/method/queue/ramp.h"

enum certainty { LIKELY, SURE, CERTAINTY_COUNT };

/* The tasks of one job that have not ended. */
struct task_bag {
    double cores;        /* Of each task. */
    double waiting;      /* Tasks. */
    double most_at_once; /* 0 for any number. */
    double mean_ms[CERTAINTY_COUNT], longest_ms[CERTAINTY_COUNT];
    double running_ms[CERTAINTY_COUNT]; /* Until those that run have ended. */
};

/* How long the tasks that have ended took, against what was expected of them. Zero is empty. */
struct run_lengths {
    double n, expected_ms, took_ms, squares;
};

void run_lengths_add(struct run_lengths *l, double expected_ms, double took_ms);
/* By how much to multiply what is expected of the mean task, and of a slow one. An expectation that is
 * `stated` counts as one task that took just that long. */
double run_lengths_mean(const struct run_lengths *l, bool stated, enum certainty c);
double run_lengths_slow(const struct run_lengths *l, bool stated, enum certainty c);

double bag_work(const struct task_bag *b, enum certainty c);
/* These two are INFINITY if there is never room. */
double bag_start_ms(const struct task_bag *b, const struct ramp *free, double ahead);
double bag_finish_ms(const struct task_bag *b, const struct ramp *free, double ahead, enum certainty c);
/* How much more work may go ahead of it, with it still sure to be done in time. It is below 0 if it is not.
 */
double bag_slack(const struct task_bag *b, const struct ramp *free, double ahead, double due_ms);
/* The most of its waiting tasks that are sure to be done in time. */
double bag_tasks_in_time(struct task_bag b, const struct ramp *free, double ahead, double due_ms);
