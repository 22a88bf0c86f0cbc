/* gpus.h: who uses each GPU, its history, and whether it can be promised. */
#pragma once

#include "cnagent/core/ledger.h"
#include "common/method/quote/quote.h"

/* One that was found on the host. GPUs that a trace or the config only declares have no such record, and are
 * free unless they are leased. */
struct gpu {
    struct gpu_reading reading;
    enum gpu_state state;  /* Whatever its lease: GPU_LEASED means that a holder is using it. */
    int64_t used_until_at; /* Others' last use keeps it from being granted until then. */
    int64_t held_until_at; /* Use may still be that of its last holder until then. */
    bool holder_known;     /* That holder's processes can be told from others'. */
    struct history history;
    struct accumulator open;
    size_t seen_slots, used_slots;
    struct quoter *quoter;
};

struct gpu_set {
    struct local_host *host;
    struct ledger *ledger;
    VEC(struct gpu) found;   /* By number. */
    uint64_t used_by_others; /* In the last sample, as a mask. */
};

/* Call it once the leases have been restored. */
void gpus_start(struct gpu_set *gpus, const struct saved *saved);
void gpus_reload(struct gpu_set *gpus);
void gpus_free(struct gpu_set *gpus);
void gpus_sample(struct gpu_set *gpus, const struct gpu_reading *readings, int64_t weight_ms);
void gpus_close_slot(struct gpu_set *gpus);
/* Notes that the active lease has its GPUs at this moment. */
void gpus_note_holder(struct gpu_set *gpus, const struct grant *grant);

/* How many of those offered are in each state at present, given those that leases have taken. */
void gpus_count(const struct gpu_set *gpus, uint64_t taken, uint32_t counts[GPU_STATE_COUNT]);
/* A row for each that is offered, on the terms of `d` unless that is NULL. Returns how many. */
size_t gpus_describe(const struct gpu_set *gpus, const struct demand *d, uint64_t taken,
                     struct gpu_status *rows);

struct gpu_pick {
    uint64_t mask; /* A renewal keeps its own, whether or not they can be promised again. */
    uint32_t room; /* How many can be promised. */
    bool proven;
};

/* Chooses the least used for `d`. `own` are those of the lease that it renews, and `taken` other leases'. */
struct gpu_pick gpus_pick(const struct gpu_set *gpus, const struct demand *d, uint64_t own, uint64_t taken);
