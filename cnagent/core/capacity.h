/* capacity.h: what the host can grant: its quotes, less its leases, within its limits. */
#pragma once

#include "cnagent/core/gpus.h"
#include "cnagent/core/schedule.h"
#include "common/method/quote/admit.h"

struct capacity {
    const struct local_host *host;
    const struct ledger *ledger;
    const struct schedule *schedule;
    const struct gpu_set *gpus;
    struct quoter *quoter;
    struct packet *site_errors; /* The forecast errors of the site's hosts, as the gateway last sent them. */
    uint64_t site_editions;     /* How many times it has sent them. */
};

struct assessment {
    const char *refusal; /* NULL when it fits. */
    struct room room;
    uint32_t gpus;
    struct bid bid; /* For a request with a deadline, whose room for CPU is that of the whole schedule. */
};

struct holdings {
    struct amounts amounts;
    uint64_t gpu_mask;
};

/* What holds and leases take now, leaving out the grant `except`, which may be NULL. */
struct holdings capacity_held(const struct capacity *cap, const struct ticket *except);
/* The GPUs that they take at any time during `d`. */
uint64_t capacity_gpus_taken(const struct capacity *cap, const struct demand *d, const struct ticket *except);
/* The most that they take at once during `window`. */
struct amounts capacity_peak(const struct capacity *cap, const struct demand *window);
/* What the host has, and how much of it is free and held at present. */
struct supply capacity_supply(const struct capacity *cap);
/* Why the host grants nothing at all, or NULL. */
const char *capacity_closed(const struct capacity *cap);
/* The same for the start of `d`. What passes by itself, such as someone at the console, bars only a near one.
 */
const char *capacity_closed_for(const struct capacity *cap, const struct demand *d);
/* The longest lease that could have that start. */
int64_t capacity_longest_ms(const struct capacity *cap, const struct demand *d);
/* Why a lease that has yet to start is now unlikely to get its amounts, beside those that were granted before
 * it; or NULL. */
const char *capacity_doubt(const struct capacity *cap, const struct entry *e);
/* Sets that in the headroom, with its note and its times. */
void capacity_describe_closure(const struct capacity *cap, struct headroom *out);
/* Why the host does not serve the query's user for that purpose, or NULL. */
const char *capacity_denied(const struct capacity *cap, const struct query *q, enum purpose purpose);
struct quote_host capacity_quote_host(const struct capacity *cap);
/* What the host could grant of `d` if it had no leases. */
struct amounts capacity_if_empty(const struct capacity *cap, const struct demand *d);
/* What it could grant of `d` to a job if it had no leases, and their jobs had stopped. */
struct amounts capacity_without_jobs(const struct capacity *cap, const struct demand *d);
struct assessment capacity_assess(const struct capacity *cap, const struct request *r,
                                  const struct ticket *except, bool with_holds);
/* Returns whether there is anything to offer. */
bool capacity_offer(const struct capacity *cap, const struct request *r, struct offer *out);
