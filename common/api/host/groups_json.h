/* groups_json.h: what sites and regions announce, as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* The region of a parent, or the site of a gateway. */
const char *announcer_name(const struct site_row *row);

/* Arrays, of those that can be reached. */
json_t *json_groups(const struct site_row *rows, size_t n);
json_t *json_hardware_types(const struct site_row *rows, size_t n);

/* Whether these options of a listing go together. */
int groups_check_view(const char *site, bool regions, struct error *err);
