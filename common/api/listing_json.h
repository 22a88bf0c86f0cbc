/* listing_json.h: what every listing has. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

json_t *json_unreachable(const struct reply *r);
/* {KEY: rows, "unreachable": […]}. It takes over the rows. */
json_t *json_listing(const char *key, json_t *rows, const struct reply *r);
