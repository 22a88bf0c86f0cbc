/* recent.h: the outlook from the ensemble's forecast, which goes by the last days alone. */
#pragma once

#include "common/method/quote/ensemble.h"

/* Fills in the outlook but for `like`, and leaves the marks and what was said at each. */
void recent_look(const struct question *q, struct marks *m, struct ensemble_forecast *said,
                 struct outlook *out);
/* Sets the outlook's level, scale, slack and stretch as they were when that was said. */
void recent_describe(const struct ensemble_forecast *said, double size, struct outlook *o);
/* How far below its level a margin in the unit of its errors reaches. */
double recent_drop(const struct outlook *o, double margin);
