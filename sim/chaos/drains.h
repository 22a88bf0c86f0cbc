/* drains.h: what other workloads need to know of drains. */
#pragma once

#include "sim/chaos/trial.h"

/* Whether an admin was told that the host is drained, and has not asked to undo that. */
bool drains_hold(const struct trial *t, const struct trial_host *h);
/* Whether an undrain may have reached the host after it lost records, which lets it grant again. */
bool drains_may_have_reopened(const struct trial *t, const struct trial_host *h);
/* Whether a drain's deadline has come on the host, which ends leases before their time. */
bool drains_may_have_emptied(const struct trial *t, const struct trial_host *h);
