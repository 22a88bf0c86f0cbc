/* threshold: the baseline of Mao, Shi and Ren. One replica more above 80% use, and one fewer below 40%. */
#include "common/method/scaler/method.h"

static int decide(void *state, const struct scaler_view *v, char *reason)
{
    (void)state;
    double low = v->goal->target_use * 2 / 3, high = 2 * low;
    int step = (v->use > high + 1e-9) - (v->use < low - 1e-9);
    if (step)
        scaler_say(reason, "%s %.0f%% is %s %.0f%%", v->gauge, 100 * v->use, step > 0 ? "above" : "below",
                   100 * (step > 0 ? high : low));
    else
        scaler_say(reason, "%s %.0f%% is from %.0f%% to %.0f%%", v->gauge, 100 * v->use, 100 * low,
                   100 * high);
    return v->rung + step;
}

const struct scaler_method scaler_threshold = {.name = "threshold", .decide = decide};
