#include "snschedd/http/routes.h"

static const struct api_route *const tables[] = {
    about_routes,  listing_routes, lease_routes,    host_routes,    job_routes,
    output_routes, watch_routes,   forecast_routes, service_routes, batch_routes,
    upkeep_routes, upload_routes,  file_routes,     drain_routes,   joining_routes,
};

const struct api_route *api_route_at(size_t index)
{
    for (size_t i = 0; i < LENGTH(tables); i++)
        for (const struct api_route *route = tables[i]; route->path; route++)
            if (!index--)
                return route;
    return NULL;
}
