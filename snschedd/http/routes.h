/* routes.h: every route of the API. A file has the table of one subject; openapi.yaml describes them all. */
#pragma once

#include "snschedd/http/call.h"

extern const struct api_route about_routes[], listing_routes[], lease_routes[], host_routes[], job_routes[],
    output_routes[], watch_routes[], forecast_routes[], service_routes[], batch_routes[], upkeep_routes[],
    upload_routes[], file_routes[], drain_routes[], joining_routes[];

/* NULL past the last. */
const struct api_route *api_route_at(size_t index);
