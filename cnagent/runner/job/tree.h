/* tree.h: a job's processes, as their supervisor sees them. They all descend from the job's init. */
#pragma once

#include "cnagent/runner/job/meter.h"

enum signal_scope {
    TO_ALL,
    TO_HANDLERS,    /* Those that catch or block it; or the command, if there is none. */
    TO_NON_FILTERS, /* A filter reads a pipe as its stdin, or descends from a process that does. */
};

/* Memory that the init shares with its supervisor. A byte on the channel says that this has changed. */
struct init_report {
    uint32_t failure; /* 0, or the status of a command that could not be run. */
    struct error why;
    bool wants_retry; /* Its sandbox was left half made. */
    struct sandbox_gaps gaps;
    int how; /* As wait() gives it, once the command has `exited`. */
    _Atomic bool exited;
    struct meter_report meter;
};

/* What the supervisor sends on the channel. */
struct init_request {
    int signal;
    enum signal_scope to;
};

struct job_tree {
    pid_t init;    /* 0 once it has been reaped. */
    int channel;   /* To the init, or -1 once that has closed it. */
    int launching; /* A pipe that ends when the command runs, or the report says why not. */
    struct init_report *report;
    struct meter_duties duties; /* Set it before the start. */
    bool command_ended;

    const struct run_plan *plan;
    struct sandbox sandbox;
    int stdio[3]; /* The job's ends. */
    int lock;     /* It is held for as long as the job has processes. */
};

/* `folder` is the path of the run's. The pipes do not block, and `*input` is -1 for a job without one. */
int tree_prepare(struct job_tree *t, const struct run_plan *plan, const char *folder, int *input,
                 int outputs[STREAM_COUNT], struct error *err);
void tree_resize_terminal(int terminal, struct window_size size);
int tree_start(struct job_tree *t, struct error *err);
/* After a report that wants it. */
int tree_retry(struct job_tree *t, struct error *err);
/* Once the command runs. */
void tree_launched(struct job_tree *t);
/* For a signal from the user. One such as USR1 must not kill the helpers of the program that it is meant for.
 */
enum signal_scope signal_scope_of(int number);
void tree_signal(const struct job_tree *t, int number, enum signal_scope to);
/* When the channel is readable. The news itself is in the report. */
void tree_receive(struct job_tree *t);

/* For a later supervisor: waits until an earlier one's init has ended. */
void tree_await_end(int folder);
