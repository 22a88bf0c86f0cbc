/* sandbox.h: what keeps a job apart from the host and from other jobs. */
#pragma once

#include "cnagent/runner/job/gpus.h"
#include "cnagent/runner/job/workspace.h"

/* Each is tried in turn, until the kernel allows one. */
enum isolation {
    ISOLATION_FULL,   /* Namespaces for pids, mounts and IPC. */
    ISOLATION_MOUNTS, /* None for pids, as in a container that allows no new /proc. */
    ISOLATION_NONE,
};

struct sandbox {
    struct job_account account;
    bool shares_uid; /* The job runs under the agent's uid. */
    struct workspace workspace;
    char *runs; /* The folder of all runs. */
    struct gpu_choice gpus;
    enum isolation isolation;
    int shm;            /* Its own /dev/shm, or -1. */
    uint64_t own_files; /* The files in the workspace that the sandbox made, and not the job. */
};

/* What could not be hidden from the job on this kernel. */
struct sandbox_gaps {
    bool files, processes, temporary, signals, gpus;
};

/* Like fork(), into new namespaces. The child calls the next two, and its own child the third. */
pid_t sandbox_fork(const struct sandbox *box);
/* After -1 the process is of no use, and another should try the next isolation. */
int sandbox_enter(const struct sandbox *box);
/* Covers what the job must not see. */
int sandbox_hide(struct sandbox *box, const struct run_plan *plan, struct sandbox_gaps *gaps,
                 struct error *err);
/* Takes the job's account, and gives up every way to gain more. */
int sandbox_lock(const struct sandbox *box, struct sandbox_gaps *gaps, struct error *err);

/* Writes a file of /proc or /sys. */
int sandbox_write_setting(const char *path, const char *text);
