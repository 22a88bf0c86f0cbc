/* change.h: renews and releases leases. A renewal is a new promise, so hosts hold and commit it as they do a
 * lease. */
#pragma once

#include "snschedd/core/task/task.h"

step_fn renew_start, release_start;
