/* indexes.h: the numbers of an array's tasks. A task's position counts from 0, and its index is what the user
 * chose. */
#pragma once

#include "common/model/job.h"

#define NO_POSITION UINT32_MAX

uint32_t job_index(const struct job *j, uint32_t position);
/* NO_POSITION if the job has no such task. */
uint32_t job_position(const struct job *j, uint32_t index);
int job_check_indexes(const struct job *j, struct error *err);
/* Reads "10", "5-9" or "1,3,5-9:2%4" into the job. Its ranges are put in `arena`. */
int job_parse_indexes(const char *text, struct job *j, struct arena *arena, struct error *err);
/* "1,3,5-9" for rising indexes. What does not fit becomes "...". */
struct phrase indexes_text(const uint32_t *indexes, size_t n);
