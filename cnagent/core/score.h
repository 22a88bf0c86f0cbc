/* score.h: whether a promise was kept. A slot counts as covered, as missed, or, when it cannot be told, as
 * neither. One such slot makes the verdict "unknown", however the others went. */
#pragma once

#include "cnagent/core/timeline.h"
#include "common/model/record.h"

/* `margin` is what the holder could get less what it was promised, and NAN where that was not measured. */
void score_slot(struct score *s, const struct demand *d, const double margin[RESOURCE_COUNT], bool has_gpus);
/* Slots in which the host was not there. */
void score_absence(struct score *s, uint32_t slots);

/* What has been seen of a lease since its last slot was scored. */
struct open_slot {
    struct accumulator margin; /* What its holder could get, less what it was promised. */
    bool sampled;              /* At least one sample is in `margin`. */
    bool rebooted;             /* The host was rebooted during this slot. */
    bool gpu_taken;            /* Others used one of the lease's GPUs. */
    bool frozen;               /* Its job was frozen, if only for a moment. */
    bool miss_stored;          /* The slot is sure to be a miss, and has been stored as one. */
};

/* One sample that is short of memory, disk or a GPU makes its slot a miss, whatever follows. */
bool open_slot_is_missed(const struct open_slot *slot, const struct demand *d);
/* Adds the time up to `until_at` to the grant's score. The first slot of that time is judged by `slot`, and
 * the host was absent for any others. */
void open_slot_score(const struct open_slot *slot, struct grant *g, int64_t until_at, int64_t slot_ms,
                     int64_t sample_ms);

struct judgement {
    enum verdict verdict;
    double promised, delivered; /* Of the amount that came off worst. */
};

struct judgement score_judge(const struct score *s, const struct demand *d);
/* `weight` is 1 for a whole promise. */
struct tally judgement_tally(struct judgement j, bool shadow, int64_t duration_ms, double weight);
