/* grid.h: the fixed terms for which a site pools its errors, and the errors for any terms in between. */
#pragma once

#include "common/method/quote/spread.h"

enum { GRID_CELLS = ERROR_CELLS_MAX / RESOURCE_COUNT }; /* For each resource. */

/* A cell without counts. */
struct error_cell grid_cell(enum resource r, size_t index);
/* Fills in its counts. */
void grid_count(struct error_cell *cell, const struct spread *errors);
/* The share that a cell has in the errors for these terms: 0 unless it is one of the four around them. */
double grid_share(size_t index, int64_t duration_ms, double availability);
/* Empty for a table that `method` did not make. */
struct spread grid_errors(const struct error_table *t, const char *method, enum resource r,
                          int64_t duration_ms, double availability);
