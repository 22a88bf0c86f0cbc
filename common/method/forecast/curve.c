#include "common/method/forecast/curve.h"

#include <math.h>

#include "common/base/alloc.h"

size_t curve_day(int64_t step_ms)
{
    return step_ms > 0 && DAY_MS % step_ms == 0 ? (size_t)(DAY_MS / step_ms) : 0;
}

struct curve curve_first(struct curve c, size_t n)
{
    return (struct curve){c.values, LESSER(n, c.n), c.day};
}

struct curve curve_last(struct curve c, size_t n)
{
    return n < c.n ? (struct curve){c.values + (c.n - n), n, c.day} : c;
}

struct curve curve_trim(struct curve c, size_t *trailing)
{
    size_t before = c.n;
    while (c.n && isnan(c.values[c.n - 1]))
        c.n--;
    if (trailing)
        *trailing = before - c.n;
    while (c.n && isnan(c.values[0]))
        c = curve_last(c, c.n - 1);
    return c;
}

size_t curve_known(struct curve c)
{
    size_t known = 0;
    for (size_t i = 0; i < c.n; i++)
        known += isnan(c.values[i]) ? 0 : 1;
    return known;
}

double curve_mean(struct curve c)
{
    c = curve_trim(c, NULL);
    /* Summed as distances from the first, so that the mean of equal values is exactly that value. */
    double sum = 0, known = 0;
    for (size_t i = 0; i < c.n; i++) {
        if (!isnan(c.values[i])) {
            sum += c.values[i] - c.values[0];
            known++;
        }
    }
    return c.n ? c.values[0] + sum / known : NAN;
}

double curve_deviation(struct curve c)
{
    double mean = curve_mean(c), squares = 0;
    for (size_t i = 0; i < c.n; i++)
        squares += isnan(c.values[i]) ? 0 : (c.values[i] - mean) * (c.values[i] - mean);
    return isnan(mean) ? NAN : sqrt(squares / (double)curve_known(c));
}

double *curve_bridge(struct curve c, size_t most, size_t *n)
{
    c = curve_trim(curve_last(c, most), NULL);
    double *out = alloc_array(c.n, sizeof *out);
    for (size_t i = 0, known = 0; i < c.n; i++) {
        if (isnan(c.values[i]))
            continue;
        out[i] = c.values[i];
        for (size_t k = known + 1; k < i; k++)
            out[k] = out[known] + (out[i] - out[known]) * (double)(k - known) / (double)(i - known);
        known = i;
    }
    *n = c.n;
    return out;
}
