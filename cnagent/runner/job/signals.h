/* signals.h: which of a job's processes get a signal, and in what order. Only the job's init sends them. */
#pragma once

#include "cnagent/runner/job/tree.h"

struct job_processes {
    pid_t command; /* 0 once it has been reaped. */
    bool has_namespace, has_image, has_terminal;
    ino_t input; /* The job's own stdin, which makes no filter of a process. */
};

void signals_send(const struct job_processes *job, int number, enum signal_scope to);
