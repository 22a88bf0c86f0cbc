/* lease.h: grants a lease: look for its id, hold hosts, look again, decide, commit. Of two schedulers that
 * hold hosts for one id at once, at least one sees the other in the second look, and steps back. */
#pragma once

#include "snschedd/core/task/task.h"

/* A lease that the scheduler wants for a job. */
struct lease_order {
    struct identity user;
    struct ticket ticket; /* Its owner, and an id that nobody has used. */
    struct request request;
    char site[NAME_SIZE]; /* "" for any. */
    unsigned requires;    /* Of enum requirement. */
    bool terse;      /* The caller will try again, so a refusal comes at once and without a counter-offer. */
    int64_t aged_ms; /* How much of the request's deadline has passed already. */
    struct search_query terms; /* How hosts are to take it, but for how many are wanted. */
    /* Hears what each site says that the lease counts as. `granted` is whether the site holds a host for it.
     */
    void (*hear_terms)(struct task *t, const char *site, const struct share_terms *terms, bool granted);
    struct arena arena; /* It holds what was added to the request. lease_obtain() takes it over. */
};

/* Answers a client's query. */
step_fn lease_start;
/* `done` is called once, and never before this returns. Its task has the lease's `ticket` and `request`, and
 * `context`, which it frees. What the request points at must last until then. */
void lease_obtain(struct scheduler *s, const struct lease_order *order, reply_fn *done, void *context);
/* By the clock of the scheduler that granted it. */
int64_t lease_granted_wall_ms(const struct ticket *ticket);
