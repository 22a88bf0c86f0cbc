#include "common/api/host/gpus_json.h"

json_t *json_gpu(const struct gpu_status *gpu)
{
    bool sized = gpu->memory_total;
    return json_pack("{s:i, s:s?, s:s?, s:s, s:o, s:o, s:o, s:o, s:s?}", "id", (int)gpu->number, "address",
                     gpu->address[0] ? gpu->address : NULL, "uuid", gpu->uuid[0] ? gpu->uuid : NULL, "state",
                     gpu_state_name(gpu->state), "busy", json_figure(gpu->busy), "mem_used",
                     sized ? json_amount(RESOURCE_MEMORY, gpu->memory_used) : json_null(), "mem_total",
                     sized ? json_amount(RESOURCE_MEMORY, gpu->memory_total) : json_null(), "free_share",
                     json_figure(gpu->free_share), "problem", gpu->problem[0] ? gpu->problem : NULL);
}
