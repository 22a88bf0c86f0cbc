/* jobs.h: restores and runs the jobs that users have given this scheduler. */
#pragma once

#include "snschedd/core/jobs/table.h"

struct jobs *jobs_create(void);
void jobs_destroy(struct jobs *jobs);
void jobs_restore(struct scheduler *s, const struct boot *boot);
/* Those that were submitted before a time. Returns how many had not ended. */
size_t jobs_cancel_all(struct scheduler *s, const char *owner, int64_t until_wall_ms, const char *why);
void jobs_stored(struct scheduler *s, uint64_t transaction, const char *failure);
/* Returns when it should next run. */
int64_t jobs_run(struct scheduler *s);
void jobs_measure(const struct scheduler *s, struct metrics *m);
