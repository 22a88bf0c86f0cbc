/* queries.h: what clients ask about jobs. */
#pragma once

#include "snschedd/core/task/task.h"

step_fn submit_start, estimate_start, jobs_list_start, cancel_start, cancel_all_start, requeue_start;
