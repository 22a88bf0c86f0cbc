/* request_json.h: requests as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/model/query.h"

/* Only what was asked for, with the availability and the seconds. */
/* Whole seconds, rounded up, so that a start that is sent back is not too early. */
json_t *json_lead(int64_t lead_ms);
json_t *json_demand(const struct demand *d);
json_t *json_request(const struct query *q);
/* With all its implementations, for when none has been chosen. */
json_t *json_request_in_full(const struct query *q);
/* NULL for a request without implementations. */
const char *implementation_name(const struct request *r, uint32_t which);
json_t *json_labels(const struct label *labels, size_t n);
json_t *json_gpu_ids(uint64_t mask);
