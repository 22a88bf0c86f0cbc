/* history_json.h: what a host had free over time, as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* The last `for_ms` of an export, in steps of at least `step_ms` and of whole slots. */
json_t *json_history(const struct host_row *host, const struct reply *r, int64_t for_ms, int64_t step_ms);
