/* sweep.h: removes from a space what no job refers to, and measures what is left. What a job has given up
 * goes soon. Any other blob is spared for a day, so that an upload can resume. */
#pragma once

#include "snschedd/core/files/space.h"

#define UPLOAD_KEEP_MS DAY_MS

/* Measures the spaces that the store has. */
void sweep_start(struct scheduler *s);
/* Call it after the journal has been given the change by which the tree is no longer a job's. */
void sweep_drop_tree(struct space *space, const struct blob_ref *root);
/* The same for streams, which need not be named. */
void sweep_soon(struct space *space);
/* After an upload, which may never become a job's. */
void sweep_later(struct space *space);

/* What a sweep that a user asked for takes at once, besides the trees that were dropped. */
struct sweep_request {
    bool uploads; /* Those in `refs`; or all, if there are none. */
    const struct blob_ref *refs;
    size_t n_refs;
};
/* Leaves the bytes that it freed in `size`. */
void sweep_now(struct space *space, struct sweep_request request, struct space_op then);

/* Returns when the next is due. */
int64_t sweep_run(struct scheduler *s);
