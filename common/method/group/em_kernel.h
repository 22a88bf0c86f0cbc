/* em_kernel.h: the arithmetic of one EM step on a tile of rows, once for each instruction set.
 * Kernels agree to rounding, not to the bit. */
#pragma once

#include "common/base/base.h"

/* A tile is stored by column, EM_TILE values each, so that a vector holds neighbouring rows. `scores` and
 * `shares` are laid out the same way, with a column for each group. */
enum { EM_TILE = 64, EM_WIDTH_STEP = 4 };

/* A share this far below its row's largest, in log space, is lost in rounding. It is taken as 0, which also
 * keeps slow subnormal numbers out of the sums. */
#define EM_NEGLIGIBLE (-37.0)

/* Kernels are quickest on memory that starts a cache line. Allocate EM_SLACK doubles more, and start here. */
enum { EM_SLACK = 8 };
static inline double *em_aligned(double *memory)
{
    return memory + -(uintptr_t)memory / sizeof *memory % EM_SLACK;
}

/* `width`, the columns of a tile and the length of a group's `logs` and `sums`, is a multiple of
 * EM_WIDTH_STEP. */
struct em_kernel {
    const char *name;
    /* scores[g][row] = the sum over c of logs[g][c] * tile[c][row]. */
    void (*score)(const double *tile, size_t width, const double *logs, size_t groups, double *scores);
    /* Turns each row's scores into shares of 1, and returns the sum of the rows' log-sum-exp. */
    double (*share)(double *scores, size_t groups);
    /* sums[g][c] += the sum over rows of shares[g][row] * tile[c][row]. */
    void (*add)(const double *tile, size_t width, const double *shares, size_t groups, double *sums);
};

const struct em_kernel *em_kernel_portable(void);
/* NULL unless this processor has AVX2 and FMA. */
const struct em_kernel *em_kernel_avx2(void);

static inline const struct em_kernel *em_kernel_fastest(void)
{
    const struct em_kernel *avx2 = em_kernel_avx2();
    return avx2 ? avx2 : em_kernel_portable();
}
