/* words.h: what is said to Slurm's commands, and what their answers mean. Pure. */
#pragma once

#include "client/slurm/child.h"
#include "common/model/lease.h"

struct slurm_job {
    const char *name, *nodes;
    size_t n_nodes;
    struct demand demand;
    int64_t limit_ms; /* 0 for none. */
    bool declares_memory;
    struct bytes workdir;
    const argument_list *options; /* The user's own for srun, which come last and so win. */
    const struct bytes *arguments, *environment;
    size_t n_arguments, n_environment;
};

/* What Slurm is asked for on each node. */
uint64_t slurm_cpus(const struct demand *d);
uint64_t slurm_mib(const struct demand *d);

/* Together these bring the job its words and variables, and srun acts on none of them. */
argument_list slurm_run_variables(const struct slurm_job *job);
argument_list slurm_run_words(const struct slurm_job *job);
/* Asks where the job would start, and submits nothing. If its `nodes` are NULL, Slurm chooses among all but
 * the `excluded`. */
argument_list slurm_trial_words(const struct slurm_job *job, const char *excluded);
/* Puts what a command that failed has said on one line. Returns -1. */
int slurm_complaint(const char *command, const char *answer, struct error *err);

struct slurm_progress {
    uint32_t number; /* Slurm's for the job, or 0 while it neither waits nor runs. */
    bool is_pending;
    struct phrase reason; /* Why it is pending, such as "Priority". */
};

argument_list slurm_find_words(const struct slurm_job *job);
struct slurm_progress slurm_progress_read(const char *answer);
/* How long a job may be pending for this reason before it is taken not to start. */
int64_t slurm_patience_ms(const char *reason);
/* Cancels the job unless it has started. */
argument_list slurm_withdraw_words(uint32_t number);

argument_list slurm_cgroup_words(const struct slurm_job *job, uint32_t number);
/* The cgroup that holds all of the job's steps. It must meter CPU, and have one path on every node. */
int slurm_job_cgroup(const char *answer, size_t n_nodes, char cgroup[CGROUP_SIZE], struct error *err);

argument_list slurm_signal_words(uint32_t number, int signal);
