/* grants.h: takes a grant from hold to lease to its end, and keeps the audit, the schedule, the GPUs and its
 * run in step with the ledger. */
#pragma once

#include "cnagent/core/state.h"

struct entry *grants_hold(struct agent *a, const struct ticket *t, const struct demand *d, const char *cgroup,
                          enum purpose purpose, bool proven);
/* These three return the transaction that stores the change, or 0 if nothing need be stored. */
uint64_t grants_commit(struct agent *a, struct entry *hold, const struct place *members, size_t n_members);
uint64_t grants_abort(struct agent *a, const struct ticket *t, bool lease_too);
uint64_t grants_release(struct agent *a, const struct ticket *t);
/* Makes leases of the holds that were committed up to that transaction, or drops them if it failed. */
void grants_stored(struct agent *a, uint64_t transaction, bool stored);
/* Ends what is due, and returns when the next is. */
int64_t grants_expire(struct agent *a);
