#include "common/method/forecast/regression.h"

#include <math.h>

#include "common/base/vec.h"

void regression_add(struct regression *r, const double *x, double y, double weight)
{
    for (size_t i = 0; i < r->columns; i++)
        add_scaled(r->xx[i], x, weight * x[i], i + 1);
    add_scaled(r->xy, x, weight * y, r->columns);
    r->yy += weight * y * y;
}

/* Cholesky's method, in place. */
double regression_solve(struct regression *r, double *coefficients)
{
    double pivot = 0;
    for (size_t i = 0; i < r->columns; i++) {
        double *row = r->xx[i];
        pivot = row[i];
        for (size_t j = 0; j < i; j++) {
            for (size_t k = 0; k < j; k++)
                row[j] -= row[k] * r->xx[j][k];
            row[j] /= r->xx[j][j];
            pivot -= row[j] * row[j];
            r->xy[i] -= row[j] * r->xy[j];
        }
        pivot = pivot > 1e-10 * row[i] ? pivot : 0;
        row[i] = pivot > 0 ? sqrt(pivot) : INFINITY;
        r->xy[i] /= row[i];
        r->yy -= r->xy[i] * r->xy[i];
    }
    for (size_t i = r->columns; i-- > 0;) {
        coefficients[i] = r->xy[i];
        for (size_t j = i + 1; j < r->columns; j++)
            coefficients[i] -= r->xx[j][i] * coefficients[j];
        coefficients[i] /= r->xx[i][i];
    }
    return pivot;
}
