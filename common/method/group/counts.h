/* counts.h: rows of counts over the same columns, such as a histogram for each host. */
#pragma once

#include "common/base/base.h"

/* Above this, rounding takes whole units off a row's log-likelihood. */
#define COUNT_MAX 1e12

struct counts {
    double *cells; /* Row by row. From 0 to COUNT_MAX, and not necessarily whole. Release with free(). */
    size_t rows, columns;
};
