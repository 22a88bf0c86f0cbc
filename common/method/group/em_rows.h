/* em_rows.h: counts laid out in the kernels' tiles. */
#pragma once

#include "common/method/group/counts.h"
#include "common/method/group/em_kernel.h"

/* After the `levels` columns of counts comes a column of ones. It lets the kernels treat a group's weight as
 * one more level. Whatever pads a tile, down or across, is 0. */
struct em_rows {
    const struct em_kernel *kernel;
    size_t n, levels, width;
    double *tiles;
    double *alone; /* Each row's score in a group of its own, which no other group can beat. */
    void *memory;
};

/* Leaves out the rows and the columns that hold only zeros. `source` gets the index in `counts` of each row
 * kept, and `constant` the log of the multinomial coefficients, which scores omit. */
struct em_rows em_rows_of(const struct counts *counts, const struct em_kernel *kernel, size_t *source,
                          double *constant);
/* Empty, with room for em_rows_pick() to copy all of `like`. */
struct em_rows em_rows_like(const struct em_rows *like);
void em_rows_pick(struct em_rows *to, const struct em_rows *from, const size_t *picked, size_t n);
void em_rows_free(struct em_rows *rows);

/* The row's first cell. The next is EM_TILE further on. For a multiple of EM_TILE, it is also a tile. */
static inline double *em_row(const struct em_rows *rows, size_t row)
{
    return rows->tiles + (row - row % EM_TILE) * rows->width + row % EM_TILE;
}
