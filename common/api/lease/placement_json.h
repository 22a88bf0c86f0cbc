/* placement_json.h: the answer to a match, a lease or a renewal as JSON, whether granted or refused. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* The request that the answer is about. `implementation` becomes its name, or NULL. */
struct request placement_request(const struct query *q, const struct reply *r, const char **implementation);
/* Whether a lease with this id may exist out of sight. */
bool placement_is_blind(const struct query *q, const struct reply *r);

json_t *json_placement(const struct query *q, const struct reply *r);
/* A host's transfer and expected end, for a task with a deadline. */
json_t *json_plan(const struct proposal *p);
