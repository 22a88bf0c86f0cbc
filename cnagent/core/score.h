/* score.h: whether a promise was kept. A slot counts as covered, as missed, or, when it cannot be told,
 * as neither; the verdict is "unknown" wherever those slots would decide it. */
#pragma once

#include "common/model/record.h"

/* `margin` is background less all that had to be covered, NAN where it was not measured. With `doubtful`,
 * a shortfall may be some holder's own use, so it is no miss. */
void score_slot(struct score *s, const struct demand *d, const double margin[RESOURCE_COUNT], bool doubtful);

/* A slot in which others used one of the lease's GPUs. */
void score_slot_without_gpu(struct score *s, const struct demand *d, const double margin[RESOURCE_COUNT],
                            bool doubtful);

struct judgement {
    enum verdict verdict;
    double promised, delivered; /* Of the amount that came off worst. */
};

struct judgement score_judge(const struct score *s, const struct demand *d);
struct tally judgement_tally(struct judgement j, bool shadow, int64_t duration_ms);
