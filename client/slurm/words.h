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

/* Together these bring the job its words and variables, and srun acts on none of them. */
argument_list slurm_run_variables(const struct slurm_job *job);
argument_list slurm_run_words(const struct slurm_job *job);

argument_list slurm_memory_words(const struct slurm_job *job);
/* A node whose RealMemory was left out has 1 MB, and Slurm refuses any request for more. */
bool slurm_declares_memory(const char *answer);

argument_list slurm_find_words(const struct slurm_job *job);
/* Slurm's number for the job, or 0 while it is not running. */
uint32_t slurm_running_job(const char *answer);

argument_list slurm_cgroup_words(const struct slurm_job *job, uint32_t number);
/* The cgroup that holds all of the job's steps. It must meter CPU, and have one path on every node. */
int slurm_job_cgroup(const char *answer, size_t n_nodes, char cgroup[CGROUP_SIZE], struct error *err);

argument_list slurm_signal_words(uint32_t number, int signal);
