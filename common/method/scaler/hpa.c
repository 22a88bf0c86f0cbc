/* hpa: the rule of Kubernetes' HorizontalPodAutoscaler, ceil(replicas * use / target). */
#include <math.h>

#include "common/method/scaler/method.h"
#include "common/method/scaler/stabilizer.h"

#define DEAD_BAND (0.1 + 1e-9)

static int recommend(const struct scaler_view *v)
{
    const struct scaler_observation *seen = v->seen;
    double ratio = v->use / v->goal->target_use;
    /* As in Kubernetes, replicas that are starting count as idle on the way up, and not at all on the way
     * down. */
    double overall = ratio * seen->ready / (seen->ready + seen->starting);
    if (fabs(ratio - 1) <= DEAD_BAND || (ratio > 1 && overall <= 1 + DEAD_BAND))
        return v->rung;
    return ladder_find(&v->ladder, ratio * seen->ready * (double)seen->cpu / 1000);
}

static int decide(void *state, const struct scaler_view *v, char *reason)
{
    int64_t wait_ms = v->goal->settle_ms ? v->goal->settle_ms : 300 * SECOND_MS;
    int wanted = recommend(v), rung = stabilizer_pass(state, v->rung, wanted, v->clock_ms, (double)wait_ms);
    scaler_say(reason, "%s is %.0f%% against a target of %.0f%%%s", v->gauge, 100 * v->use,
               100 * v->goal->target_use,
               rung > wanted
                   ? phrase_of(", but more was needed within %s", format_duration(wait_ms).text).text
                   : "");
    return rung;
}

static void keep(void *state, struct serializer *k)
{
    stabilizer_keep(state, k);
}

const struct scaler_method scaler_hpa = {
    .name = "hpa", .size = sizeof(struct stabilizer), .decide = decide, .keep = keep};
