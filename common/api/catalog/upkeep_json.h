/* upkeep_json.h: templates, accounts and acts as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* With its text, unless that was left out. */
json_t *json_template(const struct template_row *t);
json_t *json_catalog(const struct reply *r);
/* For the addition or removal of one. */
json_t *json_catalog_changed(const char *name);
json_t *json_usage(const struct reply *r);
json_t *json_activity(const struct reply *r);

/* A user, and not a whole site. */
bool account_is_personal(const struct account_row *a);
/* Zero if the gateway did not state it. */
struct allowance account_allowance(const struct account_row *a, const char *resource);
