/* gpu_table.h: a host's GPUs on stdout, one a line. */
#pragma once

#include "common/model/gpu.h"

/* Those that are not in `offered` are marked so. */
void gpu_table_print(const struct gpu_status *gpus, size_t n, uint64_t offered);
