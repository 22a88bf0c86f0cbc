#include "cnagent/core/score.h"

#include <math.h>

/* A stretch of up to this many sample intervals may lack a sample, and is no absence. */
enum { UNSAMPLED_GRACE = 3 };

static size_t track_of(const struct demand *d, enum resource r)
{
    return d->own_availability[r] > 0 ? 1 + (size_t)r : 0;
}

/* GPUs must hold in the same slots as the amounts that have no availability of their own. */
void score_slot(struct score *s, const struct demand *d, const double margin[RESOURCE_COUNT], bool has_gpus)
{
    bool short_of[SCORE_TRACKS] = {!has_gpus}, unseen[SCORE_TRACKS] = {0};
    EACH_RESOURCE (r) {
        if (d->amounts.of[r]) {
            short_of[track_of(d, r)] |= margin[r] < 0;
            unseen[track_of(d, r)] |= isnan(margin[r]) != 0;
        }
    }
    s->slots++;
    for (size_t track = 0; track < SCORE_TRACKS; track++) {
        s->covered[track] += !short_of[track] && !unseen[track];
        s->missed[track] += short_of[track] && !unseen[track];
    }
}

void score_absence(struct score *s, uint32_t slots)
{
    s->slots += slots;
    for (size_t track = 0; track < SCORE_TRACKS; track++)
        s->missed[track] += slots;
}

bool open_slot_is_missed(const struct open_slot *slot, const struct demand *d)
{
    bool missed = slot->gpu_taken;
    EACH_RESOURCE (r)
        missed |= !resources[r].averaged && d->amounts.of[r] && accumulator_value(&slot->margin, r) < 0;
    return slot->frozen || (missed && slot->sampled);
}

void open_slot_score(const struct open_slot *slot, struct grant *g, int64_t until_at, int64_t slot_ms,
                     int64_t sample_ms)
{
    int64_t from_at = g->judged_at, grace_ms = UNSAMPLED_GRACE * sample_ms;
    if (until_at <= from_at)
        return;
    g->judged_at = until_at;
    uint32_t slots = (uint32_t)((until_at - 1) / slot_ms - from_at / slot_ms + 1);
    if (slot->rebooted || slot->frozen || !slot->sampled) {
        if (slot->rebooted || slot->frozen || until_at - from_at > grace_ms)
            score_absence(&g->score, slots);
        return;
    }
    double margin[RESOURCE_COUNT];
    EACH_RESOURCE (r)
        margin[r] = accumulator_value(&slot->margin, r);
    struct demand judged = demand_judged(&g->lease.demand);
    score_slot(&g->score, &judged, margin, !slot->gpu_taken);

    /* A lease that was still being stored when its first slot closed has its samples from the next slot. The
     * moments that it had of the first are no absence. */
    int64_t into_slot_ms = from_at % slot_ms;
    bool began_at_slot_end = into_slot_ms > 0 && slot_ms - into_slot_ms <= grace_ms;
    uint32_t present = began_at_slot_end ? 2 : 1;
    if (slots > present)
        score_absence(&g->score, slots - present);
}

struct judgement score_judge(const struct score *s, const struct demand *d)
{
    const struct judgement unknown = {VERDICT_UNKNOWN, d->availability, 0};
    double promised[SCORE_TRACKS] = {d->gpus ? d->availability : 0};
    EACH_RESOURCE (r)
        if (d->amounts.of[r])
            promised[track_of(d, r)] = demand_availability(d, r);
    struct judgement worst = unknown;
    for (size_t track = 0; track < SCORE_TRACKS; track++) {
        if (promised[track] <= 0)
            continue;
        if (!s->slots || s->covered[track] + s->missed[track] < s->slots)
            return unknown;
        double delivered = (double)s->covered[track] / s->slots;
        if (worst.verdict == VERDICT_UNKNOWN ||
            delivered - promised[track] < worst.delivered - worst.promised)
            worst = (struct judgement){delivered < promised[track] - 1e-9 ? VERDICT_BROKEN : VERDICT_KEPT,
                                       promised[track], delivered};
    }
    return worst;
}

struct tally judgement_tally(struct judgement j, bool shadow, int64_t duration_ms, double weight)
{
    bool known = j.verdict != VERDICT_UNKNOWN;
    struct tally t = {
        .shadow = shadow,
        .duration_ms = duration_ms,
        .kept = j.verdict == VERDICT_KEPT,
        .broken = j.verdict == VERDICT_BROKEN,
        .unknown = !known,
        .promised = known ? weight * j.promised : 0,
        .delivered = known ? weight * j.delivered : 0,
    };
    t.kept_excess = t.kept * (1 - weight);
    t.broken_excess = t.broken * (1 - weight);
    t.unknown_excess = t.unknown * (1 - weight);
    return t;
}
