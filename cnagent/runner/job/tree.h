/* tree.h: a job's processes, as their supervisor sees them. They all descend from the job's init. */
#pragma once

#include "cnagent/runner/job/init.h"

struct job_tree {
    pid_t init;    /* 0 once it has been reaped. */
    int channel;   /* To the init, or -1 once that has closed it. */
    int launching; /* A pipe that ends when the command runs, or the report says why not. */
    struct init_report *report;
    struct meter_duties duties; /* Set it before the start. */
    bool command_ended;

    struct sandbox sandbox;
    int stdio[3]; /* The job's ends. */
    int lock;
};

/* `folder` is the path of the run's. The pipes do not block, and `*input` is -1 for a job without one. */
int tree_start(struct job_tree *t, const struct run_plan *plan, const char *folder, int *input,
               int outputs[STREAM_COUNT], struct error *err);
/* After a report that wants it. */
int tree_retry(struct job_tree *t, const struct run_plan *plan, struct error *err);
/* Once the command runs. */
void tree_launched(struct job_tree *t);
void tree_signal(const struct job_tree *t, int number, enum signal_scope to);
/* When the channel is readable. The news itself is in the report. */
void tree_receive(struct job_tree *t);

/* For a later supervisor: waits until an earlier one's init has ended. */
void tree_await_end(int folder);
