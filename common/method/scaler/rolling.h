/* rolling.h: least squares that follows a stream. It starts from a guess, and old samples fade. Zero has
 * seen nothing. */
#pragma once

#include "common/method/scaler/serializer.h"

enum { ROLLING_MAX = 13 };

struct rolling_form {
    size_t n;
    double guess[ROLLING_MAX];
    double trust;       /* How many samples of size 1 the guess is worth. */
    double fade;        /* What is left of a sample after each later one. */
    double least, most; /* Of any weight. */
};

struct rolling {
    double moments[ROLLING_MAX][ROLLING_MAX], cross[ROLLING_MAX];
    double offsets[ROLLING_MAX]; /* Of the weights, from the guess. */
};

double rolling_predict(const struct rolling *r, const struct rolling_form *form, const double *x);
void rolling_learn(struct rolling *r, const struct rolling_form *form, const double *x, double y,
                   double weight);
void rolling_keep(struct rolling *r, struct serializer *k);
