/* gpus_json.h: the JSON of a host's GPUs, one by one. */
#pragma once

#include "common/api/json.h"
#include "common/model/gpu.h"

json_t *json_gpu(const struct gpu_status *gpu);
