/* leases_json.h: leases as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

int64_t lease_time_left(const struct lease *l);
bool lease_is_judged(const struct lease *l);

json_t *json_lease(const struct lease *l);
/* An array. */
json_t *json_leases(const struct reply *r);
json_t *json_released(const char *id, const struct reply *r);
