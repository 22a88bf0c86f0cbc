/* launch.h: the order that starts a run, with its command line and environment. */
#pragma once

#include "cnagent/core/state.h"

void launch_order(struct agent *a, const struct hosted_run *r, const struct entry *lease);
