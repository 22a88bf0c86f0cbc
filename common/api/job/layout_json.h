/* layout_json.h: a batch's plan as JSON. */
#pragma once

#include "common/api/job/layout.h"
#include "common/api/json.h"

json_t *json_layout(const struct layout *l);
