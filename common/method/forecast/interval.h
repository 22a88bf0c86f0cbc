/* interval.h: how far from a forecast the truth should lie, judged by a backtest's misses. */
#pragma once

#include "common/method/forecast/backtest.h"

/* Fills `below` and `above` with distances, for each of `horizon` steps, that should hold the share `level`
 * of the truths. With too few misses of that `row` of `forecasters`, the curve is taken for a random walk. */
void interval_measure(const struct rolling *r, size_t row, struct curve c, double level, size_t horizon,
                      double *below, double *above);
