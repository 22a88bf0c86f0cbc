/* recovery.h: after damage to its state, a scheduler may have forgotten jobs and runs. Hosts still have the
 * runs, so it asks them about every lease that it cannot account for, and takes its own runs over. Until it
 * has, no job from before starts a task, as that task may be running or done. */
#pragma once

#include "snschedd/core/jobs/job.h"

struct recovery;

bool recovery_is_due(const struct boot *boot);
void recovery_start(struct scheduler *s, const struct boot *boot);
/* Adds a placeholder for the run's job, whose record is lost. Returns NULL if the run names no valid job. */
struct job_entry *recovery_stand_in(struct scheduler *s, const struct run *run);
/* Closes a batch that has begun, but lacks some of its steps. */
void recovery_check_steps(struct scheduler *s, struct job_entry *j);
void recovery_destroy(struct recovery *r);
/* Whether the record of one of its runs was lost, and a host may yet tell of that run. */
bool recovery_misses_run(const struct scheduler *s, const struct job_entry *j);
