/* blobs.h: finding, storing and reading the blobs of a space. `then` has the op's `done`, `context` and
 * `index`. None is called back from within these calls. */
#pragma once

#include "snschedd/core/files/space.h"

/* Leaves the missing ones in `refs`. For trees, those that lack a blob; `why` then says what the last lacks.
 */
void blobs_find(struct space *space, const struct blob_ref *refs, size_t n, bool are_trees,
                struct space_op then);
/* It is verified, and on the disk before it is done. Fails at once if there is no room. */
int blobs_put(struct space *space, const struct blob_ref *ref, struct bytes packed, enum storage_need need,
              struct space_op then, struct error *err);
/* Leaves its packed form in `data`. With `careful` it is verified, and removed if it is damaged. */
void blobs_get(struct space *space, const struct blob_ref *ref, bool careful, struct space_op then);
/* Leaves in `refs` a part of what is below a root, and in `size` the number of parts. Part 0 needs only the
 * root, and the others only part 0. */
void blobs_list(struct space *space, const struct blob_ref *root, size_t part, struct space_op then);
