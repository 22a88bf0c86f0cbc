/* tell.h: jobs and how they ended, for people. */
#pragma once

#include "client/commands/shared/ask.h"
#include "common/api/job/jobs_json.h"
#include "common/model/job_words.h"

/* What run and wait exit with. */
int job_exit_status(const struct job *job);

void print_jobs(const struct reply *r, bool with_owner);
void print_runs(const struct reply *r);
/* What the scheduler keeps for the reply's job, if anything. */
void print_stored(const struct reply *r);
