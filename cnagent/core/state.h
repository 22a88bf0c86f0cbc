/* state.h: the agent's core as a whole. Each member has a module of its own, which knows only the members
 * above it. The modules that include this header handle events, and call one another only in this order:
 * agent, serve, serve_runs, lifecycle, staging, launch, recover, calendar, bookings, queueing, respond,
 * yielding, pressure, idle, grants.
 */
#pragma once

#include "cnagent/core/accounting.h"
#include "cnagent/core/reporter.h"

/* An answer that goes out once a transaction is stored. */
struct pending_answer {
    uint64_t transaction;
    struct reply_to to;
    struct ticket ticket;
};

/* Room that is kept for a scheduler's first job. */
struct kept_room {
    struct reservation_terms terms;
    struct demand demand;
    uint32_t count;
    int64_t starts_at, until_at;
};

/* A calendar that is being worked out, or that is kept for whoever asks the same. */
struct calendar {
    struct packet *query;
    VEC(struct reply_to) askers;
    struct calendar_hour hours[WEEK_HOURS];
    size_t n_hours;
    int64_t begun_at;
    uint64_t key; /* A digest of the terms, and of what the host had then. */
};

struct agent {
    struct local_host host;
    struct ledger ledger;
    struct cache cache;
    struct runs runs;
    struct gpu_set gpus;
    struct schedule schedule;
    struct auditor audit;
    struct capacity capacity;
    struct shadow_quotes shadows;
    struct forecasting forecasting;
    struct reporter reporter;
    struct accounting accounting;

    struct kept_room reservation;     /* queueing */
    VEC(struct calendar *) calendars; /* The oldest first. */
    VEC(struct pending_answer) pending;
    struct map readers; /* Each READ and FEED that the runner is working on, by its token. */
    uint64_t last_token;
    int64_t memory_relieved_at; /* When memory was last not under pressure, or a job was moved for that. */
    VEC(struct usable_work *) usable_works;
};

static inline int64_t agent_now(const struct agent *a)
{
    return host_now(&a->host);
}
