/* discovery.h: what one task has learnt of the sites beyond the table, by asking parents for leads. It is
 * freed with the task, so the table never grows past its region. A parent is asked for its region or, when it
 * is `above`, for all that it knows. */
#pragma once

#include "snschedd/core/task/task.h"

/* A gateway or a parent. */
struct discovered {
    struct lead lead; /* Its route starts at this scheduler, and it has no groups. */
    enum {
        DISCOVERED_NEW,
        DISCOVERED_ASKED,
        DISCOVERED_ANSWERED,
        DISCOVERED_SKIPPED,
        DISCOVERED_FAILED
    } state;
    unsigned climbs;            /* The steps up to a parent on the way to it. */
    unsigned referrals;         /* The length of the chain of parents that led to it. */
    bool far;                   /* The table has no route to it. */
    struct discovered *sibling; /* The next gateway of its site. */
};

/* A query for a host, which waits until its site is found. */
struct deferred_query {
    char site[NAME_SIZE];
    struct packet *query;
    size_t index;
};

struct discovery {
    int64_t begun_ms;
    bool shows; /* Summaries go to the task's client as they come. */
    VEC(struct discovered *) gateways, parents;
    VEC(struct discovered *) found; /* Far gateways that are not yet targets. */
    struct map by_name, by_site;
    struct arena arena;
    bool unsure;     /* Some parent failed, or said that its view is incomplete. */
    bool cold;       /* Some parent has just started. */
    size_t descents; /* How many regions it has asked for. */
    size_t waiting;
    step_fn *answered;

    const char *sought; /* The site that task_discover() looks for, or "" for all. */
    step_fn *surveyed;  /* The step after task_discover(). */
    VEC(struct deferred_query) deferred;
};

/* Whether there is anything beyond the table. */
bool discovery_is_needed(struct task *t);
struct discovery *discovery_attach(struct task *t);
/* Starts over from the table. */
void discovery_begin(struct task *t, bool shows);
/* Ranks a parent. The highest is asked first, and one with 0 never. */
typedef double merit_fn(const struct task *t, const struct discovered *parent);
/* Asks the best parent, or all that are as good, and runs `then` when they have answered. Returns false, and
 * does nothing, when none has merit. It is not a round, and may run within one. */
bool discovery_ask_parents(struct task *t, merit_fn *merit, bool just_one, int64_t timeout_ms, step_fn *then);
/* Adds the new far gateways of `site`, or of all if it is "", to `targets`. Returns how many hosts the others
 * have. With `clears`, the added sites are taken off `unreachable`. */
uint32_t discovery_take_targets(struct task *t, const char *site, bool clears);
/* NULL unless a parent gave a route to the gateway. */
const struct discovered *discovery_far(const struct task *t, const struct identity *gateway);
bool discovery_reaches(const struct discovery *d, const char *site);
/* Whether some region has no parent that could list it. */
bool discovery_misses_a_region(const struct discovery *d);
/* Adds the missing sites and regions to `unreachable`: all, or those that matter for `site` unless it is "".
 */
void discovery_name_missing(struct task *t, const char *site);
void discovery_drop_deferred(struct discovery *d);

const struct region *parent_region(const struct discovered *parent);
/* Whether it has not been asked, and asking could show something new. */
bool parent_is_unasked(const struct discovery *d, const struct discovered *parent);
/* Whether another parent of its region has already told all that it knows. */
bool parent_is_standby(const struct discovery *d, const struct discovered *parent);
/* Whether its summary may leave out hosts. */
bool parent_is_doubtful(const struct task *t, const struct discovered *parent);
/* Its merit in a search for `site`. Regions that may have the site come first, then parents above, then the
 * rest. */
double parent_leads_to(const struct task *t, const struct discovered *parent, const char *site);
