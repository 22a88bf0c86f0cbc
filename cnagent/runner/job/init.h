/* init.h: the parent of a job's command, and the first process of its PID namespace. It reaps the job's
 * processes, signals them and measures them. When its supervisor dies it kills them all, and when it dies
 * itself the kernel does. */
#pragma once

#include "cnagent/runner/job/meter.h"
#include "cnagent/runner/job/signals.h"

/* Memory that it shares with its supervisor. A byte on the channel says that this has changed. */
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

struct init {
    struct sandbox *sandbox;
    const struct run_plan *plan;
    struct init_report *report;
    const int *stdio;
    int channel;
    int lock; /* It is held for as long as the job has processes. */
    struct meter_duties duties;
};

/* In the child of sandbox_fork(), with all signals blocked. It exits when no process of the job is left. */
_Noreturn void init_run(const struct init *init);
