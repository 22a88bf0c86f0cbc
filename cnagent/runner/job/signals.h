/* signals.h: which of a job's processes a signal goes to. It is for the job's init. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum signal_scope {
    TO_ALL,
    TO_HANDLERS,    /* Those that catch or block it; or the command, if there is none. */
    TO_NON_FILTERS, /* A filter reads a pipe as its stdin, or descends from a process that does. */
};

struct job_processes {
    pid_t command; /* 0 once it has been reaped. */
    bool has_namespace;
    ino_t input; /* The job's own stdin, which makes no filter of a process. */
};

/* For a signal from the user. One such as USR1 must not kill the helpers of the program that it is meant for.
 */
enum signal_scope signal_scope_of(int number);
void signals_send(const struct job_processes *job, int number, enum signal_scope to);
