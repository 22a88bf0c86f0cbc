#include "common/method/scaler/forecast_errors.h"

#include <math.h>

#define FADE (1 - 1.0 / 20000)
/* Edges lie a fixed step apart in asinh(error / WIDTH): close near 0, and out to 500 for bursts. */
#define WIDTH 2.0
#define STEP 0.115
#define FIRST (-1.0)
/* The guess is worth this many errors, and the log of its tail falls this much from edge to edge. */
#define TRUST 20.0
#define FALL 0.33

static double place_of(double error)
{
    return (asinh(error / WIDTH) - FIRST) / STEP;
}

void forecast_errors_add(struct forecast_errors *s, double error)
{
    double place = place_of(error);
    s->all = FADE * s->all + 1;
    /* An error is spread over the edges beside it, which keeps a thin tail smooth. */
    for (int i = 0; i < SURPRISE_EDGES; i++) {
        double share = (place - i) / 3 + 0.5;
        s->above[i] = FADE * s->above[i] + (share > 0 ? LESSER(share, 1) : 0);
    }
}

/* `place` is from 0 to the last edge. */
static double chance_at(const struct forecast_errors *s, double place)
{
    int edge = LESSER((int)place, SURPRISE_EDGES - 2);
    double seen = s->above[edge] + (place - edge) * (s->above[edge + 1] - s->above[edge]);
    double guess = exp(-FALL * fmax(place + FIRST / STEP + 2, 0));
    return (seen + TRUST * guess) / (s->all + TRUST);
}

double forecast_errors_chance(const struct forecast_errors *s, double error)
{
    return chance_at(s, fmin(fmax(place_of(error), 0), SURPRISE_EDGES - 1));
}

double forecast_errors_margin(const struct forecast_errors *s, double chance)
{
    int low = 0, high = SURPRISE_EDGES - 1;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(chance_at(s, middle) > chance ? &low : &high) = middle;
    }
    double part = (chance_at(s, low) - chance) / (chance_at(s, low) - chance_at(s, high));
    return WIDTH * sinh(FIRST + STEP * (low + fmin(fmax(part, 0), 1)));
}

void forecast_errors_keep(struct forecast_errors *s, struct serializer *k)
{
    keep_doubles(k, s->above, SURPRISE_EDGES);
    keep_doubles(k, &s->all, 1);
}
