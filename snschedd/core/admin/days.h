/* days.h: the files that hold the use of a site's CPU, one for each day. These block, so they run as work. */
#pragma once

#include "common/model/query.h"
#include "common/tree/volume.h"

/* Adds `rows`, a map of struct cpu_use, to their days' files. Sets how many rows those have. */
int days_merge(const struct volume *v, const struct map *rows, size_t *handled, struct error *err);
/* Adds the sums that the query asks for to `sums`. */
int days_sum(const struct volume *v, const struct query *q, struct map *sums, struct error *err);
void days_remove_before(const struct volume *v, uint32_t day);
