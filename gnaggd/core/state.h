/* state.h: the gateway's core as a whole. Each member has a module of its own, which knows only the members
 * above it. The modules that include this header handle events, and call one another only in this order:
 * gateway, serve, pieces, members, listings, search, propose, calendar, openings, turns, task. */
#pragma once

#include "common/method/deadline/learned.h"
#include "gnaggd/core/pool.h"
#include "gnaggd/core/shortlist.h"
#include "gnaggd/core/site_state.h"

/* The schedulers that wait for room here. */
struct turns {
    VEC(struct waiter *) waiters;
    VEC(struct name) calling; /* The hosts for which one of them has been called. */
    int64_t due_ms, saved_ms;
};

struct gateway {
    struct node *node;
    struct gateway_settings settings;
    struct quotas quotas;
    struct index index;
    struct error_pool error_pool;
    struct announcer announcer;
    struct records records;
    struct site_view site;
    struct turns turns;

    struct cache cache;
    struct bucket cache_complaints;
    struct map windows; /* Of the calls seen from each run of each scheduler. */
    VEC(struct task *) tasks;
    int64_t sweep_at_ms;
    struct learned *learned; /* NULL until it is needed. */
};
