/* ranking.h: finds the best few hosts for a request without looking at the rest. Hosts that are alike share
 * a branch of a tree, and each branch knows the most and the least that its hosts have. */
#pragma once

#include "common/base/vec.h"
#include "common/method/policy/policy.h"

struct host;

enum { TIER_UNLIKELY = 1, TIER_UNPROVEN = 2 };

/* Hosts go by tier, then by cost, then by name. */
struct pick {
    unsigned tier;
    double cost;
    struct host *host;
};

/* The best that were offered, best first. */
struct picks {
    VEC(struct pick) best;
    size_t most;
};

int pick_compare(const void *left, const void *right);
/* Whether it would get in. */
bool picks_want(const struct picks *p, struct pick pick);
void picks_offer(struct picks *p, struct pick pick);

/* Zero is empty. */
struct ranking_tree {
    /* Those in the tree, leaf by leaf, and then those that came since it was built. */
    VEC(struct host *) hosts;
    size_t placed, leaves;
    struct branch *branches;
    size_t visits; /* To hosts, since it was built. */
};

void ranking_add_host(struct ranking_tree *t, struct host *h);
void ranking_remove_host(struct ranking_tree *t, const struct host *h);
/* Call it after any change to what host_view() or host_serves() reads, or to the headroom. */
void ranking_update(struct ranking_tree *t, const struct host *h);
void ranking_free(struct ranking_tree *t);

struct ranking_search {
    const struct demand *demand;
    const struct policy *policy;
    /* Offers the host to `picks` if it may fit. */
    void (*consider)(struct ranking_search *s, struct host *h);
    struct picks picks;
};

/* Ends with the same picks as if it had considered every host. */
void ranking_search(struct ranking_tree *t, struct ranking_search *s);
