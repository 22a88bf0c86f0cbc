/* seasonal.h: a regression on recent levels and on the same phase of earlier periods. It is cheap enough for
 * an agent, which calls it by these names so as to link no other forecaster. They are as in method.h. */
#pragma once

#include "common/method/forecast/curve.h"

/* Release the result with free(). */
void *seasonal_fit(struct curve past, size_t horizon);
void seasonal_predict(const void *learnt, struct curve past, size_t horizon, double *out);
