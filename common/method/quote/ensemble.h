/* ensemble.h: forecasts what a window will sustain from several simple guesses, each trusted as far as it
 * has been right on this host, and says how wrong that forecast is likely to be. */
#pragma once

#include "common/method/quote/marks.h"

struct ensemble_forecast {
    float level;     /* NAN until some window has been seen. */
    float deviation; /* A typical error, in the same unit. */
    float lowest;    /* What all past windows sustained. */
    float low;       /* The same, but for the worst tenth, or the worst two whole windows if that is more. */
    bool seasoned;   /* It has seen this time of day before. */
};

/* Fills `out[i]` for every mark, from the slots before it only. Errors below `trifle` count as alike. */
void ensemble_run(const struct marks *m, struct series past, double trifle, struct ensemble_forecast *out);
