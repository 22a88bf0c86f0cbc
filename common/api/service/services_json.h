/* services_json.h: services as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* The order of a listing, for sort(). */
int services_by_name(const void *left, const void *right);

/* Without its replicas and decisions. */
json_t *json_service(const struct service_row *row);
json_t *json_service_in_full(const struct service_row *row);
/* {"services": […], "complete": …} */
json_t *json_services(const struct service_row *rows, size_t n, bool complete);
/* After an apply, a scale, a delete or a report. */
json_t *json_service_changed(const char *name, const char *result, const struct reply *r);
/* The published replicas, in the format of Prometheus' file_sd_configs and http_sd_configs. */
json_t *json_service_targets(const char *owner, const char *name, const struct replica_row *replicas,
                             size_t n);
