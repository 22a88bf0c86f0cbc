/* like_days.h: forecasts a window as the least that the same hours had on the days that are like its own. A
 * host learns which those are from its past, for each window anew. */
#pragma once

#include "common/method/quote/marks.h"

/* Fills in the outlook but for its trust. It leaves the marks, and for those of the last two weeks what was
 * said from the windows that had ended by then, or NAN. */
void like_days_look(const struct question *q, struct marks *m, float *said, struct like_outlook *out);
/* How far below its level to quote. */
double like_days_drop(const struct like_outlook *o, double risk, double size);
