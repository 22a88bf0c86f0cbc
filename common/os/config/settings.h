/* settings.h: a config in the making, as a tree of JSON objects, arrays and strings. */
#pragma once

#include <jansson.h>

#include "common/base/buf.h"
#include "common/os/config/document.h"

/* The object or the array under `key`, which is made if need be. */
json_t *settings_section(json_t *settings, const char *key);
json_t *settings_list(json_t *settings, const char *key);
/* Lays a map of YAML over them: maps merge, and other values replace. Takes NULL for `map`. An error starts
 * with the line's number. */
int settings_merge(json_t *settings, const struct item *map, struct error *err);
/* Appends them as YAML. */
void settings_format(json_t *settings, struct buf *out);
