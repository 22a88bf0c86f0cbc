/* queries.h: what clients ask about services. */
#pragma once

#include "snschedd/core/task/task.h"

step_fn services_list_start, apply_start, scale_start, delete_start, report_start;
/* Answers the changes that waited for this write. */
void services_stored(struct scheduler *s, uint64_t transaction, const char *failure);
