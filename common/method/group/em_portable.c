/* The kernel in plain C. Its loops have fixed lengths and independent sums, so that a compiler can keep them
 * in registers and use whatever vectors the base instruction set has. */
#include "common/method/group/em_kernel.h"

#include <math.h>
#include <string.h>

#define UNROLLED _Pragma("GCC unroll 16")

enum { SCORE_ROWS = 16, ADD_LANES = 4 };

static void score(const double *tile, size_t width, const double *logs, size_t groups, double *scores)
{
    for (size_t g = 0; g < groups; g++) {
        for (size_t row = 0; row < EM_TILE; row += SCORE_ROWS) {
            double sum[SCORE_ROWS] = {0};
            for (size_t c = 0; c < width; c++) {
                UNROLLED
                for (size_t i = 0; i < SCORE_ROWS; i++)
                    sum[i] += logs[g * width + c] * tile[c * EM_TILE + row + i];
            }
            memcpy(scores + g * EM_TILE + row, sum, sizeof sum);
        }
    }
}

static double share(double *scores, size_t groups)
{
    double top[EM_TILE], total[EM_TILE] = {0};
    memcpy(top, scores, sizeof top);
    for (size_t g = 1; g < groups; g++)
        for (size_t row = 0; row < EM_TILE; row++)
            top[row] = GREATER(top[row], scores[g * EM_TILE + row]);
    for (size_t g = 0; g < groups; g++) {
        for (size_t row = 0; row < EM_TILE; row++) {
            double below = scores[g * EM_TILE + row] - top[row];
            double odds = below > EM_NEGLIGIBLE ? exp(below) : 0;
            scores[g * EM_TILE + row] = odds;
            total[row] += odds;
        }
    }
    /* Each total is between 1 and `groups`, so their product is finite and one log serves the tile. */
    double tops = 0, product = 1;
    for (size_t row = 0; row < EM_TILE; row++) {
        tops += top[row];
        product *= total[row];
        total[row] = 1 / total[row];
    }
    for (size_t g = 0; g < groups; g++)
        for (size_t row = 0; row < EM_TILE; row++)
            scores[g * EM_TILE + row] *= total[row];
    return tops + log(product);
}

static void add(const double *tile, size_t width, const double *shares, size_t groups, double *sums)
{
    for (size_t g = 0; g < groups; g++) {
        for (size_t c = 0; c < width; c += EM_WIDTH_STEP) {
            double sum[EM_WIDTH_STEP][ADD_LANES] = {{0}};
            for (size_t row = 0; row < EM_TILE; row += ADD_LANES) {
                UNROLLED
                for (size_t j = 0; j < EM_WIDTH_STEP; j++) {
                    UNROLLED
                    for (size_t i = 0; i < ADD_LANES; i++)
                        sum[j][i] += shares[g * EM_TILE + row + i] * tile[(c + j) * EM_TILE + row + i];
                }
            }
            for (size_t j = 0; j < EM_WIDTH_STEP; j++)
                sums[g * width + c + j] += (sum[j][0] + sum[j][2]) + (sum[j][1] + sum[j][3]);
        }
    }
}

const struct em_kernel *em_kernel_portable(void)
{
    static const struct em_kernel kernel = {.name = "portable", .score = score, .share = share, .add = add};
    return &kernel;
}
