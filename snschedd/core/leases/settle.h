/* settle.h: carries out what was decided for a grant, and keeps at it after the client has gone. A commit is
 * taken back only on a host's final "no", never on its silence: a retry through another scheduler may already
 * have completed it and told the user. */
#pragma once

#include "snschedd/core/task/task.h"

/* For this long, nobody else is taken to know an id that a client has just made up. */
#define FRESH_MS HOLD_MS

/* One host of a grant, and what it said in this round. */
struct member {
    enum { SAID_NOTHING, SAID_NO, SAID_YES } said;
    struct lease lease;
};

struct pending_grant {
    step_fn *then;
    VEC(struct member) members; /* One for each of the task's `places`. */
    enum fate fate;
    bool unique;          /* This task need not look for a second grant under the id. */
    bool decided;         /* The decision has a record in the journal. */
    uint64_t transaction; /* The write of that record, while the task waits for it. */
    int64_t give_up_ms, watch_until_ms;
    unsigned tries;
};

void settle_attach(struct task *t);
/* Sends `q` to all of `places`, and sets what each of `members` said. */
void members_ask(struct task *t, struct query q, step_fn *then);
size_t members_said(const struct task *t, unsigned what);
/* Stores the decision unless one host's answer settles it, and carries it out. Calls `then` once, when every
 * host has answered or the caller's time is up. `then` must end by calling settle_detach(). */
void settle(struct task *t, enum fate fate, step_fn *then);
bool settle_is_done(const struct task *t);
/* Ends the task, or lets it go on without a caller until every host has been told. */
void settle_detach(struct task *t);
/* Erases the stored decision, so that the task can try another grant. */
void settle_forget(struct task *t);
void settle_restore(struct scheduler *s, const struct decision *d);
void settle_stored(struct scheduler *s, uint64_t transaction, const char *failure);
/* Replies with the members' places and leases. `plan` may be NULL. */
void reply_granted(struct task *t, const struct proposal *plan);
