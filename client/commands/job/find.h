/* find.h: a job belongs to the scheduler that took it, so these leave the session pinned to that one. */
#pragma once

#include "client/commands/job/options.h"

/* The operand ID, and --owner. */
struct job_name {
    struct ticket ticket;
    struct option options[3];
};

void job_name_prepare(struct job_name *n);

/* These return a status, and have reported any but STATUS_DONE. */

/* Asks each scheduler until one has the job. `r` then holds it and its runs. */
int job_find(struct client *c, const struct ticket *ticket, struct reply *r);
/* The same from the scheduler that is pinned. */
int job_fetch(struct client *c, const struct ticket *ticket, struct reply *r);
/* Connects to the scheduler that should take the job: that of its dependencies, if it has any. */
int job_choose_scheduler(struct client *c, const struct job_options *o);
/* It keeps to that scheduler, as another would make a second job of it. */
int job_submit(struct client *c, struct job_options *o);
