/* layout.h: a batch's plan, for people. */
#pragma once

#include "client/commands/batch/hosts.h"
#include "client/commands/batch/tasks.h"
#include "common/api/job/layout_json.h"

/* With `each_task`, where and when each is to run. */
void print_layout(const struct layout *l, bool each_task);
