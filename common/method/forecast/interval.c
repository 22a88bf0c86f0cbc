#include "common/method/forecast/interval.h"

#include <math.h>

#include "common/base/vec.h"

/* In units of a lead's scale. */
struct reach {
    double below, above;
};

/* How many deviations around its mean hold `level` of a normal variable. */
static double normal_reach(double level)
{
    double low = 0, high = 8;
    while (high - low > 1e-9)
        *(erf((low + high) / 2 / M_SQRT2) < level ? &low : &high) = (low + high) / 2;
    return high;
}

/* About Student's t over the normal's: a spread that comes from few samples is itself in doubt. */
static double doubt(double level, double samples)
{
    double z = normal_reach(level);
    return 1 + (z * z + 1) / (4 * samples) + (5 * z * z * z * z + 16 * z * z + 3) / (96 * samples * samples);
}

/* Each lead's mean miss. A later lead is never surer than an earlier one. */
static void measure_scales(const struct rolling *r, const double *misses, double *scales)
{
    for (size_t h = 0; h < r->horizon; h++) {
        double sum = 0, n = 0;
        for (size_t i = h; i < r->origins * r->horizon; i += r->horizon)
            if (!isnan(misses[i]))
                sum += fabs(misses[i]), n++;
        scales[h] = fmax(sum / fmax(n, 1), h ? scales[h - 1] : 0);
    }
}

/* The quantiles of all leads' scaled misses together. Too few to show their tails are taken to be normal. */
static struct reach measure_reach(const struct rolling *r, const double *misses, const double *scales,
                                  double level)
{
    SCOPED(vec_free) VEC(double) scaled = {0};
    double squares = 0, tail = (1 - level) / 2;
    for (size_t i = 0; i < r->origins * r->horizon; i++) {
        if (!isnan(misses[i]) && scales[i % r->horizon] > 0) {
            VEC_PUSH(&scaled, misses[i] / scales[i % r->horizon]);
            squares += scaled.items[scaled.n - 1] * scaled.items[scaled.n - 1];
        }
    }
    if (!scaled.n)
        return (struct reach){0};
    VEC_SORT(&scaled, compare_doubles);
    size_t outside = (size_t)(tail * (double)scaled.n);
    double least = (double)r->origins * tail < 2 ? normal_reach(level) * sqrt(squares / (double)scaled.n) : 0;
    return (struct reach){fmax(-scaled.items[outside], least),
                          fmax(scaled.items[scaled.n - 1 - outside], least)};
}

static double walk_reach(struct curve c, double level)
{
    double squares = 0, steps = 0;
    for (size_t i = 1, known = 0; i < c.n; i++) {
        if (isnan(c.values[i]))
            continue;
        squares += pow(c.values[i] - c.values[known], 2) / (double)(i - known);
        steps++;
        known = i;
    }
    return steps > 0 ? normal_reach(level) * doubt(level, steps) * sqrt(squares / steps) : 0;
}

void interval_measure(const struct rolling *r, size_t row, struct curve c, double level, size_t horizon,
                      double *below, double *above)
{
    struct misses all = {0};
    misses_add(&all, r, row, 1);
    if (all.n < 4) {
        double reach = walk_reach(c, level);
        for (size_t h = 0; h < horizon; h++)
            below[h] = above[h] = reach * sqrt((double)h + 1);
        return;
    }
    SCOPED_FREE double *scales = alloc_array(r->horizon, sizeof *scales);
    measure_scales(r, r->misses[row], scales);
    struct reach reach = measure_reach(r, r->misses[row], scales, level);
    for (size_t h = 0; h < horizon; h++) {
        size_t measured = LESSER(h + 1, r->horizon);
        /* Forecasts that overlap share their misses. Past the backtest's horizon, misses grow as a walk's do.
         */
        double apart = fmax((double)r->origins * fmin((double)r->every / (double)measured, 1), 2);
        double scale = scales[measured - 1] * doubt(level, apart) * sqrt((double)(h + 1) / (double)measured);
        below[h] = reach.below * scale;
        above[h] = reach.above * scale;
    }
}
