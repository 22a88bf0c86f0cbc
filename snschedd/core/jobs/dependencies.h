/* dependencies.h: holds a job back until the jobs that it follows have ended, and ends it if one of them
 * failed. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* Whether each is a job that this scheduler has. */
int dependencies_check(const struct scheduler *s, const struct job *job, struct error *err);
/* The id of one that has to succeed first and is no longer known, or NULL. */
const char *dependencies_forgotten(const struct scheduler *s, const struct job_entry *j);
/* Call it for a job that is new, restored or requeued. */
void dependencies_watch(struct scheduler *s, struct job_entry *j);
/* Tells the dependents of the jobs that have ended. */
void dependencies_run(struct scheduler *s);
/* The first that has not ended, or NULL. */
const struct job_entry *dependencies_awaited(const struct scheduler *s, const struct job_entry *j);
