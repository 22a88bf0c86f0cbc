/* nvml.h: measures NVIDIA's GPUs through the library of their driver, which is loaded on first use. Any call
 * may block. */
#pragma once

#include "common/model/gpu.h"

/* Zero is closed. */
struct nvml {
    struct nvml_library *library;
    double retry_at_s;
    struct error failure; /* Why it did not open. */
};

int nvml_read(struct nvml *n, const char *address, struct gpu_reading *out, struct error *err);
void nvml_close(struct nvml *n);
