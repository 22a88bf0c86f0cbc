/* receive.h: a job's results, from the store to a folder here. The session is pinned to the job's scheduler.
 */
#pragma once

#include "client/commands/job/options.h"
#include "common/api/job/results.h"

struct receiving {
    const char *to;
    struct selection selection;
    bool flat, force;
    bool quiet; /* It says nothing when all went well. */
};

/* These return a status, and have reported any but STATUS_DONE. */

/* The reply has the job and its runs. */
int receive_results(struct client *c, const struct reply *r, const struct receiving *how);
/* For `run` and `batch`, once the job has ended: fetches what --out names, or says how to fetch the results.
 */
int receive_after_job(struct client *c, const struct job_options *o, const struct job_storage *stored);

/* Says on stderr what the results lack. Returns whether they are all that the job will leave. */
bool receive_tell_gaps(const struct results *all);
