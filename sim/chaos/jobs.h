/* jobs.h: for workloads that submit jobs. What must be true of every job is checked for theirs too. */
#pragma once

#include "sim/chaos/trial.h"

struct submission {
    struct machine *scheduler;
    struct identity user;
    struct ticket ticket;
    struct job job;
    struct exchange *exchange; /* Of the last query that submitted it. */
    int64_t starts_ms;         /* Nothing of it may start earlier; or 0. */
    uint64_t scheduler_run;
    bool requeued; /* That has been asked for. */
};

/* Its words, in the trial's arena. See sim/world/runner.h for what they mean. */
struct invocation jobs_command(struct trial *t, const char *format, ...) PRINTF_LIKE(2);
/* Names the job, and picks its user and scheduler. It must end within the calm. The trial owns the result. */
struct submission *jobs_add(struct trial *t, struct job job);
/* The page may be NULL. */
void jobs_send(struct trial *t, struct submission *s, const struct step_page *page);
/* All that it has ever had. The caller frees the list. */
process_list jobs_processes(const struct trial *t, const struct submission *s);
/* As its scheduler tells it, with its runs. */
const struct answer *jobs_look_up(const struct submission *s);
