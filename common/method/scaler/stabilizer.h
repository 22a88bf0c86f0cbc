/* stabilizer.h: the highest rung that was wanted lately, which is how long scaling down waits. Zero is empty.
 */
#pragma once

#include "common/method/scaler/serializer.h"

enum { STABILIZER_MAX = 32 };

struct stabilizer {
    int n;
    int rungs[STABILIZER_MAX]; /* Each is lower and later than the one before. */
    double at_ms[STABILIZER_MAX];
};

/* Notes the wish, and returns what may be done now: going up never waits. The first call counts `current` as
 * wanted too, so that a new scaler waits like an old one. */
int stabilizer_pass(struct stabilizer *s, int current, int wanted, double now_ms, double wait_ms);
void stabilizer_keep(struct stabilizer *s, struct serializer *k);
