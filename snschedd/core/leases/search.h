/* search.h: a search for hosts. It ranks the sites by their summaries, and asks them in turn until it has
 * enough hosts. It turns to regions and parents when the table's sites will not do, or for thriftier
 * hardware. */
#pragma once

#include "snschedd/core/task/task.h"

struct host_search {
    step_fn *then;
    int64_t until_ms;
    int64_t merit_until_ms; /* With parents, sites go by their hardware only until then. */
    bool merit_is_over;
    size_t next_target;
    bool widened;         /* It has gone beyond the table. */
    uint32_t tried;       /* A bit for each implementation that it has tried. */
    unsigned contentions; /* How often it was repeated because other holds were in the way. */
    VEC(struct choice)
    far_choices; /* What the sites and regions beyond the table have for each implementation. */
    VEC(struct offer) offers;
    VEC(struct later) laters;          /* One for each host that would have room later. */
    struct later later;                /* What a refusal offers; its lead is 0 for none. */
    uint32_t later_hosts, later_tries; /* Those that have room then, and the starts that were tried. */

    /* These come from a struct lease_order, and are zero for a client's request. */
    bool terse;
    int64_t aged_ms;
    void (*hear_terms)(struct task *t, const char *site, const struct share_terms *terms, bool granted);
    struct arena arena;
};

void search_attach(struct task *t);
/* Fills `places` with hosts that fit and, for a lease, hold `ticket`. Fills `reasons` with why others do not.
 */
void search_sites(struct task *t, step_fn *then);
/* The task's request, with its lead counted from now. */
struct request search_request(const struct task *t);
/* Sets `targets` to the sites that the request may go to, the most promising first. */
void search_rank(struct task *t);
