/* scene.h: all that a method may know in one round: the sites, and their hosts' past. */
#pragma once

#include "common/base/vec.h"
#include "common/method/group/grouping.h"
#include "common/model/identity.h"
#include "sim/backtest/plan.h"
#include "sim/replay.h"

/* A bit for each resource that a request names. */
enum { RESOURCE_SETS = 1 << RESOURCE_COUNT };

struct scene_site {
    struct identity gateway, scheduler;
    VEC(size_t) hosts; /* Those that are up: the slot that has just ended is in the trace. */
};

struct scene {
    const struct plan *plan;
    const struct trace *trace;
    struct replay *replay;
    struct quote_terms terms[(RESOURCE_SETS - 1) * PLAN_AVAILABILITIES_MAX];
    struct scene_site *sites;
    size_t n_sites;
    struct grouping_host *weeks; /* For each node that is up, its last seven days. They are in no group. */
    size_t round;
};

/* Borrows both. */
struct scene *scene_create(const struct trace *t, const struct plan *p);
void scene_destroy(struct scene *s);
void scene_seek(struct scene *s, size_t round);
/* What a node that is up has free. */
struct amounts scene_now(const struct scene *s, size_t node);
