/* gather.h: queries that go to every gateway, or to those of one site. Their answers are passed on as they
 * come. */
#pragma once

#include "snschedd/core/task/task.h"

step_fn gather_start, gather_groups;
