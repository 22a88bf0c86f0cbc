/* match.h: finds the hosts that a request would get, and holds none. */
#pragma once

#include "snschedd/core/task/task.h"

step_fn match_start;
