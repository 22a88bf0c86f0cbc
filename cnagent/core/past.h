/* past.h: the host's own timeline, and its history as it is measured and stored. */
#pragma once

#include "common/daemon/node/node.h"

/* Samples that will make one slot. Zero is empty. */
struct gathering {
    double sum[RESOURCE_COUNT], weight_ms[RESOURCE_COUNT], least[RESOURCE_COUNT];
};

void gathering_add(struct gathering *g, enum resource r, double value, int64_t weight_ms);
/* The mean of a rate and the least of a stock; NAN without a sample. */
double gathering_value(const struct gathering *g, enum resource r);

struct past {
    struct history history;
    struct gathering open;
    struct journal *journal;
    uint64_t boot_id;
    int64_t offset_ms; /* The timeline less the boot clock. */
    int64_t skew_ms;   /* The wall clock less the timeline. */
    int64_t
        skipped_ms; /* How far the timeline jumped over the last reboot, if this start is the first since. */
    int64_t observed_ms; /* History that is not a gap. */
};

/* Takes up the stored timeline and slots, at whatever length they were stored. */
void past_start(struct past *p, uint32_t slot_s, const struct boot *boot, int64_t now_ms,
                struct journal *journal);
/* Fills and stores gaps. Returns how many slots gained a value. */
size_t past_fill(struct past *p, const struct slots *from);
/* When the open slot ends. */
int64_t past_boundary_at(const struct past *p);
/* Closes the open slot, and any that have passed since. */
void past_close(struct past *p, int64_t now_at);
/* Slots to add to the timeline's to get the wall clock's. */
int64_t past_skew_slots(const struct past *p);
void past_save_clock(struct past *p, int64_t now_at);

/* Each GPU has a history of its own on the same timeline, stored under its address. These do for one what
 * past_start() and past_close() do for the host's. */
struct history past_load(struct past *p, const struct saved *saved, const char *gpu, uint32_t slot_s,
                         int64_t now_at);
void past_push(struct past *p, const char *gpu, struct history *h, struct gathering *open, int64_t now_at);
/* Erases the slots that are too old to keep, also of GPUs that have gone. */
void past_forget_old_gpus(struct past *p, const struct saved *saved, int64_t now_at);
