/* hosts_json.h: hosts as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* "up", "drained", "suspect" or "lost". */
const char *host_state_shown(const struct host_row *h);
/* As in "mem_total". */
const char *resource_stem(enum resource r);

json_t *json_host(const struct host_row *h);
/* An array. */
json_t *json_hosts(const struct reply *r);
json_t *json_host_forgotten(const struct query *q);
