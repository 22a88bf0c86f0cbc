/* region.h: merges all that is below a parent into one announcement of bounded size. Groups are merged by the
 * size of their ceilings, and a merged group has the highest of them, so no host is hidden. */
#pragma once

#include "snschedd/core/state.h"

/* Call it after a change to an entry, or to its route. */
void region_note(struct scheduler *s, const struct entry *e);
int64_t region_due_at(const struct scheduler *s);
/* Returns whether there is something new to announce. */
bool region_merge(struct scheduler *s);
/* NULL unless the scheduler has children. */
const struct announcement *region_announced(const struct scheduler *s);
