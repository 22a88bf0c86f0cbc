#include "cnagent/core/score.h"

#include <math.h>

static size_t track_of(const struct demand *d, enum resource r)
{
    return d->own_availability[r] > 0 ? 1 + (size_t)r : 0;
}

void score_slot(struct score *s, const struct demand *d, const double margin[RESOURCE_COUNT], bool doubtful)
{
    bool short_of[SCORE_TRACKS] = {0}, unseen[SCORE_TRACKS] = {0};
    EACH_RESOURCE (r) {
        if (d->amounts.of[r]) {
            short_of[track_of(d, r)] |= margin[r] < 0;
            unseen[track_of(d, r)] |= isnan(margin[r]) != 0;
        }
    }
    s->slots++;
    for (size_t track = 0; track < SCORE_TRACKS; track++) {
        s->covered[track] += !short_of[track] && !unseen[track];
        s->missed[track] += short_of[track] && !doubtful;
    }
}

/* GPUs must hold in the same slots as the amounts that have no availability of their own. */
void score_slot_without_gpu(struct score *s, const struct demand *d, const double margin[RESOURCE_COUNT],
                            bool doubtful)
{
    uint32_t covered = s->covered[0], missed = s->missed[0];
    score_slot(s, d, margin, doubtful);
    s->covered[0] = covered;
    s->missed[0] = missed + 1;
}

struct judgement score_judge(const struct score *s, const struct demand *d)
{
    struct judgement j = {VERDICT_UNKNOWN, d->availability, 0};
    bool kept = true, broken = false, any = false;
    EACH_RESOURCE (r) {
        if (!d->amounts.of[r] || !s->slots)
            continue;
        double promised = demand_availability(d, r), needed = promised * s->slots - 1e-9;
        double covered = s->covered[track_of(d, r)], missed = s->missed[track_of(d, r)];
        double delivered = covered > 0 ? covered / (covered + missed) : 0;
        kept &= covered >= needed;
        broken |= s->slots - missed < needed;
        if (!any || delivered - promised < j.delivered - j.promised)
            j = (struct judgement){VERDICT_UNKNOWN, promised, delivered};
        any = true;
    }
    if (any && (kept || broken))
        j.verdict = kept ? VERDICT_KEPT : VERDICT_BROKEN;
    double left = s->slots - s->missed[0];
    if (d->gpus && !broken && left < d->availability * s->slots - 1e-9)
        j = (struct judgement){VERDICT_BROKEN, d->availability, left / s->slots};
    return j;
}

struct tally judgement_tally(struct judgement j, bool shadow, int64_t duration_ms)
{
    bool known = j.verdict != VERDICT_UNKNOWN;
    return (struct tally){
        .shadow = shadow,
        .duration_ms = duration_ms,
        .kept = j.verdict == VERDICT_KEPT,
        .broken = j.verdict == VERDICT_BROKEN,
        .unknown = !known,
        .promised = known ? j.promised : 0,
        .delivered = known ? j.delivered : 0,
    };
}
