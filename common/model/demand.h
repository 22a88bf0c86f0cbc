/* demand.h: what one host is asked to promise. A plain value. */
#pragma once

#include "common/base/buf.h"
#include "common/model/resource.h"

enum { GPUS_MAX = 64, PHASES_MAX = 6 };

/* How far ahead a lease may start. */
#define LEAD_MAX_MS (7 * DAY_MS)

/* A stretch of a demand whose amounts vary. */
struct demand_phase {
    int64_t duration_ms;
    struct amounts amounts;
};

struct demand {
    struct amounts amounts;
    double availability;
    double own_availability[RESOURCE_COUNT]; /* Where it is not 0, that amount is judged alone. */
    uint32_t gpus;
    int64_t duration_ms;
    bool foreign; /* It also named a resource that this version does not know. */
    double rho;   /* 0 when it is not stated: read it with demand_rho(). */
    uint32_t implementation;
    uint64_t cpu_asked; /* In a job's lease that has less CPU than was asked for; otherwise 0. */
    bool takes_core;    /* In the lease of a queued job without CPU. */
    int64_t lead_ms;    /* From now until it starts. */
    /* Unless there are none, they fill the duration, and `amounts` has the most of each. */
    struct demand_phase phases[PHASES_MAX];
    size_t n_phases;
};

/* The share of the work that its accelerators do. */
static inline double demand_rho(const struct demand *d)
{
    return d->rho > 0 ? d->rho : 1;
}

/* A queued job without CPU starts only where this many millicores are idle. */
enum { IDLE_CPU_LEAST = 100 };

/* The least CPU with which a task starts. */
static inline uint64_t demand_least_cpu(const struct demand *d)
{
    return d->amounts.of[RESOURCE_CPU] - less_or_zero(d->amounts.of[RESOURCE_CPU], 1) / 10;
}

/* What a job's lease counts as against quotas and shares: what was asked for, and without that a core. */
static inline uint64_t demand_counted_cpu(const struct demand *d)
{
    uint64_t cpu = GREATER(d->amounts.of[RESOURCE_CPU], d->cpu_asked);
    return cpu ? cpu : 1000;
}

/* The CPU that a lease keeps from queued jobs. */
static inline uint64_t demand_taken_cpu(const struct demand *d)
{
    return d->takes_core ? demand_counted_cpu(d) : GREATER(d->amounts.of[RESOURCE_CPU], d->cpu_asked);
}

/* What a lease is judged by. A job that lost its CPU at a renewal must not make the host's record look
 * better. */
static inline struct demand demand_judged(const struct demand *d)
{
    struct demand judged = *d;
    if (!d->amounts.of[RESOURCE_CPU])
        judged.amounts.of[RESOURCE_CPU] = d->cpu_asked;
    return judged;
}

static inline int64_t demand_end_ms(const struct demand *d)
{
    return d->lead_ms + d->duration_ms;
}

/* From when it competes with what comes before it. Two starts that were typed as one time reach a host a
 * moment apart, and that must not make neighbours overlap. */
static inline int64_t demand_begin_ms(const struct demand *d)
{
    return d->lead_ms ? d->lead_ms + LESSER(2 * SECOND_MS, d->duration_ms / 10) : 0;
}

static inline bool demands_overlap(const struct demand *a, const struct demand *b)
{
    return demand_begin_ms(a) < demand_end_ms(b) && demand_begin_ms(b) < demand_end_ms(a);
}

/* What is left of a lease of `d` that ends in `left_ms`, as a demand with steady amounts for each phase.
 * Returns how many there are. */
size_t demand_remainder(const struct demand *d, int64_t left_ms, struct demand parts[PHASES_MAX]);
/* The most of each amount that these steady demands take at once during `window`. */
struct amounts demands_peak(const struct demand *all, size_t n, const struct demand *window);

int demand_check(const struct demand *d, struct error *err);
/* 0 for a resource that is not asked for. */
double demand_availability(const struct demand *d, enum resource r);
/* Whether a promise of `outer` is also one of `inner`. */
bool demand_within(const struct demand *inner, const struct demand *outer);
/* How near `supply` comes: its least share of any amount asked for, at most 1. */
double demand_closeness(const struct demand *d, struct amounts supply, uint32_t gpus);
/* Appends "8 cores and 16 GiB memory". */
void demand_describe_amounts(const struct demand *d, struct buf *out);
/* Appends "8 cores and 16 GiB memory, 95% of the next 4h", or "..., 95% of 4h starting in 6h". */
void demand_describe(const struct demand *d, struct buf *out);
