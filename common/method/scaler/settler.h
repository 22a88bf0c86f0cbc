/* settler.h: the highest rung that was wanted lately, which is how long scaling down waits. Zero is empty. */
#pragma once

#include "common/method/scaler/keeper.h"

enum { SETTLER_MAX = 32 };

struct settler {
    int n;
    int rungs[SETTLER_MAX]; /* Each is lower and later than the one before. */
    double at_ms[SETTLER_MAX];
};

/* Notes the wish, and returns what may be done now: going up never waits. The first call counts `current` as
 * wanted too, so that a new scaler waits like an old one. */
int settler_pass(struct settler *s, int current, int wanted, double now_ms, double wait_ms);
void settler_keep(struct settler *s, struct keeper *k);
