/* event_json.h: a line of the announcement log as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/model/query.h"

json_t *json_event(struct event_line line, const char *time);
