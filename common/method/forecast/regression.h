/* regression.h: weighted least squares on a few columns, gathered row by row. */
#pragma once

#include "common/base/base.h"

enum { REGRESSORS_MAX = 32 };

/* Set `columns`, and leave the rest zero. */
struct regression {
    size_t columns;
    double xx[REGRESSORS_MAX][REGRESSORS_MAX]; /* The lower triangle. */
    double xy[REGRESSORS_MAX], yy;
};

void regression_add(struct regression *r, const double *x, double y, double weight);
/* Uses `r` up, and leaves the residual sum of squares in `yy`. A column that the earlier ones explain gets a
 * coefficient of 0. Returns the last column's sum of squares apart from the others, which divides the
 * residual variance to give its coefficient's. */
double regression_solve(struct regression *r, double *coefficients);
