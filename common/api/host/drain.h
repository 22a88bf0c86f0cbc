/* drain.h: draining or undraining many hosts. All are found before any is changed, and one that does not
 * answer does not keep the rest from changing. */
#pragma once

#include "common/api/json.h"
#include "common/base/vec.h"
#include "common/model/query.h"

enum { DRAIN_HOSTS_MAX = 10000 };

struct drain_target {
    char site[NAME_SIZE], host[NAME_SIZE]; /* The site is "" until it is known. */
    char failure[NOTE_SIZE];
};

struct drain_plan {
    VEC(struct drain_target) targets;
    int64_t at_wall_ms, deadline_wall_ms; /* 0 for none. */
};

/* Adds to a struct drain_plan: n7, a/n7 or n[01-20],gpu1. */
parse_fn parse_drain_targets;
void drain_plan_free(struct drain_plan *plan);
/* The query, turned to that host, with the times as they are now. */
struct query drain_query_for(const struct drain_plan *plan, const struct drain_target *target,
                             struct query q);
/* Gives the site, which may be "", to the hosts that were named without one, and checks the times. */
int drain_plan_complete(struct drain_plan *plan, const char *site, struct error *err);
/* Returns whether any host failed, and then says which. */
bool drain_failure(const struct drain_plan *plan, struct error *err);
json_t *json_drained(const struct drain_plan *plan, enum op op);
