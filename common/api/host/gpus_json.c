#include "common/api/host/gpus_json.h"

#include <math.h>

static json_t *share_or_null(double share)
{
    return isfinite(share) ? json_figure(share) : json_null();
}

json_t *json_gpu(const struct gpu_status *gpu)
{
    bool sized = gpu->memory_total;
    return json_pack("{s:i, s:s?, s:s?, s:s, s:o, s:o, s:o, s:o, s:s?}", "id", (int)gpu->number, "address",
                     gpu->address[0] ? gpu->address : NULL, "uuid", gpu->uuid[0] ? gpu->uuid : NULL, "state",
                     gpu_state_name(gpu->state), "busy", share_or_null(gpu->busy), "mem_used",
                     sized ? json_amount(RESOURCE_MEMORY, gpu->memory_used) : json_null(), "mem_total",
                     sized ? json_amount(RESOURCE_MEMORY, gpu->memory_total) : json_null(), "free_share",
                     share_or_null(gpu->free_share), "problem", gpu->problem[0] ? gpu->problem : NULL);
}
