/* shortlist.h: which hosts to ask, and in what order. A host is left out only for a reason whose change it
 * would have reported at once. */
#pragma once

#include "gnaggd/core/index.h"

struct candidate {
    link_id link;
    struct place place;
    enum { CANDIDATE_NEW, CANDIDATE_FITS, CANDIDATE_ASKED, CANDIDATE_TAKEN, CANDIDATE_REFUSED } state;
};

struct shortlist {
    VEC(struct candidate) candidates; /* Best first. */
    struct reasons reasons;           /* For the hosts that are left out. */
    struct search_query terms;
    /* May give a reason to leave out a host that has room. NULL if none. */
    const char *(*objection)(const void *context, const struct host *h);
    const void *context;
    bool contended;
    bool complete; /* Until then, the hosts that are not listed have no reason yet. */
};

/* Whether the host may have room for the request now, on those terms. */
bool shortlist_may_fit(const struct host *h, const struct request *r, const struct search_query *terms);
/* Adds the best `more` hosts that may fit and are not listed yet, or else completes the list. */
void shortlist_extend(struct index *x, const struct request *r, const struct policy *policy, size_t more,
                      struct shortlist *out);
/* Adds all of them, and a reason for each other host. */
void shortlist_complete(struct index *x, const struct request *r, const struct policy *policy,
                        struct shortlist *out);
/* The hosts that should come nearest, and those that should be the first to have room later. */
void shortlist_nearest(struct index *x, const struct request *r, struct shortlist *out);

/* Where the policy puts the query's host among those that may fit, and on what figures. NULL for a policy or
 * a host that is not known. */
const struct reasoning *shortlist_explain(struct index *x, const struct query *q, struct arena *arena);
