/* announcement.h: a site's or a region's summary, and what can be told from it. */
#pragma once

#include "common/model/demand.h"
#include "common/model/hardware_type.h"
#include "common/model/region.h"
#include "common/model/shape.h"
#include "common/model/week.h"

enum { GROUPS_MAX = 256, ANNOUNCED_HOSTS_MAX = 10000000 };

struct group {
    uint32_t id;
    uint32_t hosts;
    char gpu_type[NAME_SIZE];
    uint32_t gpus;
    const struct shape *shapes;
    size_t n_shapes;
};

struct announcement {
    uint32_t hosts;
    uint32_t slot_s;
    const struct group *groups;
    size_t n_groups;
    double loss;
    char why[NAME_SIZE];
    const struct region *region;
    const struct hardware_type *types;
    size_t n_types;
    struct week_profile week;
};

struct amounts group_ceiling(const struct group *g);
bool group_covers(const struct group *g, struct amounts ceiling, uint32_t gpus);
/* The chance that a member has enough of a resource, where the group's distribution gives it `met` of the
 * availability that is asked for. It is 1 where that meets equation 8. A mean hides its better members, so
 * one that falls short still counts for a little. */
static inline double group_chance(double met)
{
    return met >= 1 ? 1 : 0.5 * met * met * met * met;
}

/* Hosts that are in a group, and so may grant. */
uint32_t announcement_serving(const struct announcement *a);
/* At least so many of its hosts are different ones. */
uint32_t announcement_distinct(const struct announcement *a);
/* Whether it is of a region whose parents form a cycle, or too many levels. Takes NULL. */
bool announcement_is_too_high(const struct announcement *a);
/* Whether some group's ceilings reach these. */
bool announcement_covers(const struct announcement *a, struct amounts ceiling, uint32_t gpus);
/* NULL if there is none. */
const struct group *announcement_group(const struct announcement *a, uint32_t id, const char *gpu_type);

struct prospect {
    bool possible;    /* If not, every ceiling rules the demand out. */
    double likely;    /* About how many hosts fit, by the groups' distributions. */
    double closeness; /* Of the ceiling that comes nearest. */
    double merit;     /* Of its best hardware type, for a policy that chooses among them; else 0. */
};

struct prospect announcement_prospect(const struct announcement *a, const struct demand *d);
/* The same for a demand with a lead, whose start is about `start_wall_ms`. Only the hosts' size rules it out.
 */
struct prospect announcement_prospect_later(const struct announcement *a, const struct demand *d,
                                            int64_t start_wall_ms);

/* Appends the key=value pairs that gateways and schedulers log. `before` is the announcement that it
 * replaces, or NULL. */
void announcement_describe(const struct announcement *a, const struct announcement *before, size_t bytes,
                           struct buf *out);
