/* account.h: whom a job runs as. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "cnagent/runner/runfile.h"

struct job_account {
    uid_t uid; /* Never 0. */
    gid_t gid;
    char name[LOGIN_NAME_MAX];
    bool assigned; /* Ogive chose the uid, and the host's list of accounts does not have it. */
};

/* Under root a user is given a uid at the first job, and keeps it. `runs` is the folder that records that. */
int job_account_find(const struct run_plan *plan, const char *runs, struct job_account *out,
                     struct error *err);
/* The change cannot be undone. */
int job_account_assume(const struct job_account *a, struct error *err);
