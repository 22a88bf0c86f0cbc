/* spread.h: a distribution of forecast errors, each divided by the forecast's own scale. A plain value. */
#pragma once

#include "common/model/errors.h"

/* Bins are even in asinh(error): fine near zero, and reaching far down, where promises break. */
struct spread {
    float weight[ERROR_BINS];
};

void spread_add(struct spread *s, double error, double weight);
void spread_merge(struct spread *sum, const struct spread *part, double times);
double spread_total(const struct spread *s);
/* The error with `share` of the weight below it; NAN for an empty spread. */
double spread_quantile(const struct spread *s, double share);
/* The lower edge of a bin, or for ERROR_BINS the upper edge of the last. The outer bins take the rest. */
double spread_edge(size_t bin);
/* Heavy tails that are worth a few windows. They stand in where errors are few, and beyond the worst one
 * seen. */
void spread_add_prior(struct spread *s);
/* The margin that these errors and the prior ask for, in their unit. */
double spread_margin(struct spread errors, double risk);
