/* retention.h: forgets jobs that ended long ago. When there are too many, the user who has the most loses
 * those that ended first, however long ago the others were submitted. A job with results or output is never
 * forgotten early, so a user with too many of those can submit no more. */
#pragma once

#include "snschedd/core/state.h"

void retention_run(struct scheduler *s);
int retention_check_room(const struct scheduler *s, const char *owner, struct error *err);
