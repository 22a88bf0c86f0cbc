/* usable.h: answers what the host can do for tasks of one kind. */
#pragma once

#include "cnagent/core/state.h"

void serve_usable(struct agent *a, struct reply_to to, const struct query *q);
/* Frees those that are still being worked out. */
void usable_free(struct agent *a);
