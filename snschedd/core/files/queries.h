/* queries.h: clients' queries for blobs. */
#pragma once

#include "snschedd/core/task/task.h"

step_fn blob_find_start, blob_put_start, blob_get_start;
