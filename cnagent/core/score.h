/* score.h: whether a promise was kept. A slot counts as covered, as missed, or, when it cannot be told, as
 * neither. One such slot makes the verdict "unknown", however the others went. */
#pragma once

#include "common/model/record.h"

/* `margin` is what the holder could get less what it was promised, and NAN where that was not measured. */
void score_slot(struct score *s, const struct demand *d, const double margin[RESOURCE_COUNT], bool has_gpus);
/* Slots in which the host was not there. */
void score_absence(struct score *s, uint32_t slots);

struct judgement {
    enum verdict verdict;
    double promised, delivered; /* Of the amount that came off worst. */
};

struct judgement score_judge(const struct score *s, const struct demand *d);
/* `weight` is 1 for a whole promise. */
struct tally judgement_tally(struct judgement j, bool shadow, int64_t duration_ms, double weight);
