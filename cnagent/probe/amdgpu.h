/* amdgpu.h: measures AMD's GPUs through their driver's files in sysfs. Reading one may block. */
#pragma once

#include "cnagent/probe/tree.h"
#include "common/model/gpu.h"

int amdgpu_read(struct tree *t, const char *address, struct gpu_reading *out, struct error *err);
