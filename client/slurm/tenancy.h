/* tenancy.h: a lease that is held for as long as something else runs. Times are on the boot clock. */
#pragma once

#include "client/commands/job/options.h"

struct tenancy {
    struct client *client;
    struct ticket ticket;
    struct reply granted;
    struct demand demand;
    bool open;           /* The job has no time limit. */
    bool may_hold;       /* Something may be there to release. */
    int64_t job_ends_ms; /* 0 until a job with a limit has started. */
    int64_t ends_ms, due_ms;
    char cgroup[CGROUP_SIZE]; /* One that is still to be tied. */
    bool warned;
};

/* Asks once. Returns a status, and has reported anything but a refusal that is not the `last`. */
int tenancy_begin(struct tenancy *t, struct client *c, struct job_options *o, bool last);
/* Has the hosts count this cgroup's use as the lease's own. */
void tenancy_tie(struct tenancy *t, const char *cgroup);
/* Renews if that is due. It warns of trouble, and tries again until the lease has ended. */
void tenancy_tend(struct tenancy *t);
/* Releases, and frees. */
void tenancy_end(struct tenancy *t);
