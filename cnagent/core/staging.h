/* staging.h: the files of runs, as the core sees them: the inputs that a run waits for, which its scheduler
 * puts in the host's cache; and the results and checkpoints that its scheduler takes. */
#pragma once

#include "cnagent/core/state.h"

/* Finds out which of a new run's inputs the cache lacks. */
void staging_begin(struct agent *a, struct hosted_run *r);
bool staging_is_done(const struct hosted_run *r);
/* After a run has failed to unpack what the cache had, so that it is sent again. */
void staging_distrust(struct agent *a, const struct hosted_run *r);
/* Takes what a TEND says of what its scheduler has stored. */
void staging_hear(struct agent *a, struct hosted_run *r, const struct tend_query *tend);
/* Has checkpoints saved when they are due, and tends the cache. Returns when to call it again. */
int64_t staging_run(struct agent *a);

/* BLOB_FIND, BLOB_PUT and BLOB_GET. */
void staging_serve(struct agent *a, struct reply_to to, const struct query *q);
