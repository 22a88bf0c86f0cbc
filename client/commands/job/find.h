/* find.h: a job belongs to the scheduler that took it, so these leave the session pinned to that one. */
#pragma once

#include "client/commands/job/options.h"

/* The operand ID, and --owner. */
struct job_name {
    struct ticket ticket;
    struct option options[3];
};

void job_name_prepare(struct job_name *n);

/* The same, for a command that takes several. */
struct job_names {
    struct job_name name; /* Its ticket has only the owner. */
    VEC(struct name) ids;
};

void job_names_prepare(struct job_names *n);
struct ticket job_names_ticket(const struct job_names *n, size_t index);
void job_names_free(struct job_names *n);

/* These return a status, and have reported any but STATUS_DONE. */

/* The output of --json is one object, about one job. */
int job_names_check(const struct job_names *n, const struct client *c);
/* Asks each scheduler until one has the job. `r` then holds it and its runs. */
int job_find(struct client *c, const struct ticket *ticket, struct reply *r);
/* The same from the scheduler that is pinned. */
int job_fetch(struct client *c, const struct ticket *ticket, struct reply *r);
/* Connects to the scheduler that should take the job: that of its dependencies, if it has any. */
int job_choose_scheduler(struct client *c, const struct job_options *o);
/* It keeps to that scheduler, as another would make a second job of it. */
int job_submit(struct client *c, struct job_options *o);
