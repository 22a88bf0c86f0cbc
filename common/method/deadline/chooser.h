/* chooser.h: which host gets a task with a deadline. Each site chooses its candidate, and the origin chooses
 * among those. A chooser only scores: a host whose bid does not fit is never taken, whatever its score. */
#pragma once

#include "common/base/rng.h"
#include "common/method/deadline/bidding.h"

enum echelon { ECHELON_SITE, ECHELON_ORIGIN, ECHELON_COUNT };

struct contest {
    enum echelon echelon;
    int64_t deadline_ms;
    const struct candidate_bid *candidate_bids;
    size_t n;
    const struct learned *learned; /* For a chooser that draws. */
};

struct chooser {
    const char *name;
    const char *score_means; /* For people. */
    /* Sets a score for each candidate bid that fits. Higher is better. `all` is the sum of their host sum. */
    void (*score)(const struct contest *c, const struct host_sum *all, double *scores);
    bool draws; /* The scores are logarithms of chances, and the choice is drawn by them. */
};

extern const struct chooser chooser_balance, chooser_greedy, chooser_learned;

/* The default for "", and NULL for a name that is none. */
const struct chooser *chooser_named(const char *name);
parse_fn parse_chooser; /* const struct chooser * */
struct host_sum contest_host_sum(const struct contest *c);
/* Fills `scores`, and returns the index of the choice, or `c->n` if nothing fits. */
size_t chooser_choose(const struct chooser *chooser, const struct contest *c, struct rng *rng,
                      double *scores);
