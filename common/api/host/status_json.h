/* status_json.h: sites, peers and regions as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* NULL when the gateway did not answer. */
const struct census *site_census(const struct reply *r, const struct site_row *site);
const char *site_state(const struct reply *r, const struct site_row *site);
const char *region_state(const struct site_row *row);

/* The reply must name its scheduler. */
json_t *json_status(const struct reply *r);
