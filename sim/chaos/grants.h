/* grants.h: what kind of hold a host has made. */
#pragma once

#include "sim/chaos/trial.h"

/* The lease that the hold renews, or NULL. */
const struct entry *hold_renews(const struct agent *a, const struct entry *hold);
/* False for a renewal that only gives something back, or only lets a running job go on. */
bool hold_asks_for_more(const struct agent *a, const struct entry *hold);
/* Whether the host has ever lost what it knew of the lease. */
bool host_lost_lease(const struct trial *t, const struct trial_host *h, const struct ticket *ticket);
