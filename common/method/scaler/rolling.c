#include "common/method/scaler/rolling.h"

double rolling_predict(const struct rolling *r, const struct rolling_form *form, const double *x)
{
    double y = 0;
    for (size_t i = 0; i < form->n; i++)
        y += (form->guess[i] + r->offsets[i]) * x[i];
    return y;
}

void rolling_learn(struct rolling *r, const struct rolling_form *form, const double *x, double y,
                   double weight)
{
    for (size_t i = 0; i < form->n; i++)
        y -= form->guess[i] * x[i];
    /* The answer moves little from one sample to the next, so one Gauss-Seidel sweep keeps up with it. */
    for (size_t i = 0; i < form->n; i++) {
        double left = r->cross[i] = form->fade * r->cross[i] + weight * x[i] * y;
        for (size_t j = 0; j < form->n; j++) {
            r->moments[i][j] = form->fade * r->moments[i][j] + weight * x[i] * x[j];
            left -= j == i ? 0 : r->moments[i][j] * r->offsets[j];
        }
        double whole = form->guess[i] + left / (r->moments[i][i] + form->trust);
        r->offsets[i] = (whole > form->least ? LESSER(whole, form->most) : form->least) - form->guess[i];
    }
}

void rolling_keep(struct rolling *r, struct serializer *k)
{
    for (size_t i = 0; i < ROLLING_MAX; i++)
        keep_doubles(k, r->moments[i], ROLLING_MAX);
    keep_doubles(k, r->cross, ROLLING_MAX);
    keep_doubles(k, r->offsets, ROLLING_MAX);
}
