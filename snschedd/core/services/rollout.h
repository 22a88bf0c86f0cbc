/* rollout.h: a spec that needs new processes is a new revision. Until it has worked, the last one that did is
 * kept, to fall back on. Failures slow the starts down, and enough of them stop a rollout. */
#pragma once

#include "snschedd/core/services/directory.h"

/* How much a failure counts against the replica's revision. */
enum blame { BLAME_NONE, BLAME_SOME, BLAME_ALL };

/* Returns whether the spec differs from the service's. */
bool rollout_apply(struct scheduler *s, struct service_entry *e, const struct service_spec *spec);
void rollout_note_failure(struct scheduler *s, struct replica *r, enum blame blame, const char *why);
/* `steady` of the wanted replicas have been ready for long enough. */
void rollout_note_progress(struct scheduler *s, struct service_entry *e, uint32_t steady);
