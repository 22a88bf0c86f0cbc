/* timeline.h: the host's own time, and its history as it is measured and stored. Times on it end in `_at`. */
#pragma once

#include "common/daemon/node/node.h"

/* Samples that will make one slot. Zero is empty. */
struct accumulator {
    double sum[RESOURCE_COUNT], weight_ms[RESOURCE_COUNT], least[RESOURCE_COUNT];
};

void accumulator_add(struct accumulator *g, enum resource r, double value, int64_t weight_ms);
/* The mean of a rate and the least of a stock; NAN without a sample. */
double accumulator_value(const struct accumulator *g, enum resource r);

struct timeline {
    struct history history;
    struct accumulator open;
    struct journal *journal;
    uint64_t boot_id;
    int64_t offset_ms;                     /* The timeline less the boot clock. */
    int64_t skew_ms;                       /* The wall clock less the timeline. */
    int64_t skipped_ms;                    /* How far it jumped over a reboot just before this start, or 0. */
    struct clock_change change;            /* The one that is nearest, on the timeline. */
    int64_t cut_off_at;                    /* Since when it has had no gateway, or 0. */
    int64_t last_cut_off_at, last_back_at; /* The last time that that went on for long. */
    int64_t observed_ms;                   /* History that is not a gap. */
};

/* Takes up the stored timeline and slots, at whatever length they were stored. */
void timeline_start(struct timeline *t, uint32_t slot_s, const struct boot *boot, int64_t now_ms,
                    struct journal *journal);
/* Fills and stores gaps. Returns how many slots gained a value. */
size_t timeline_fill(struct timeline *t, const struct slots *from);
int64_t timeline_slot_ms(const struct timeline *t);
/* When the open slot ends. */
int64_t timeline_boundary_at(const struct timeline *t);
/* Closes the open slot, and any that have passed since. */
void timeline_close(struct timeline *t, int64_t now_at);
/* Call it with each sample. Returns whether the host has been without a gateway for some time, as it is in
 * the habit of being at this hour. Nothing is then free, since nobody could use it. */
bool timeline_is_out_of_reach(struct timeline *t, bool connected, int64_t now_at);
/* Slots to add to the timeline's to get the wall clock's. */
int64_t timeline_skew_slots(const struct timeline *t);
void timeline_save_clock(struct timeline *t, int64_t now_at);

/* Each GPU has a history of its own on the same timeline, stored under its address. These do for one what
 * timeline_start() and timeline_close() do for the host's. */
struct history timeline_load(struct timeline *t, const struct saved *saved, const char *gpu, uint32_t slot_s,
                             int64_t now_at);
void timeline_push(struct timeline *t, const char *gpu, struct history *h, struct accumulator *open,
                   int64_t now_at);
/* Erases the slots that are too old to keep, also of GPUs that have gone. */
void timeline_forget_old_gpus(struct timeline *t, const struct saved *saved, int64_t now_at);
