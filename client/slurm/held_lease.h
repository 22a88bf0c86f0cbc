/* held_lease.h: a lease that is held for as long as something else runs. Times are on the boot clock. */
#pragma once

#include "client/commands/job/options.h"
#include "client/slurm/choice.h"

struct held_lease {
    struct client *client;
    struct ticket ticket;
    struct reply granted;
    struct demand demand;
    bool open;           /* The job has no time limit. */
    bool may_hold;       /* There may be a lease to release. */
    int64_t job_ends_ms; /* 0 until a job with a limit has started. */
    int64_t ends_ms, due_ms;
    char cgroup[CGROUP_SIZE]; /* The cgroup that is yet to be tied to the lease. */
    bool warned;
};

/* Finds every host that could hold the job's lease, best first. Returns a status, and has reported anything
 * but a refusal that is not the `last`. */
int held_lease_match(struct client *c, const struct job_options *o, bool last, struct reply *matched);
/* Asks once, for the `chosen` of the hosts that were matched, which are found by their names. Returns as
 * held_lease_match() does. Others may be granted if one has just joined, or if there are thousands. */
int held_lease_begin(struct held_lease *t, struct client *c, const struct job_options *o, bool last,
                     const struct reply *matched, const struct slurm_choice *chosen);
/* Has the hosts count this cgroup's use as the lease's own. */
void held_lease_tie(struct held_lease *t, const char *cgroup);
/* Renews if that is due. It warns of trouble, and tries again until the lease has ended. */
void held_lease_renew_if_due(struct held_lease *t);
/* Releases, and frees. */
void held_lease_end(struct held_lease *t);
