#include "common/model/gpu.h"

static const struct {
    const char *name, *meaning;
} states[GPU_STATE_COUNT + 1] = {
    [GPU_FREE] = {"free", "free"},
    [GPU_LEASED] = {"leased", "leased"},
    [GPU_USED] = {"used", "in use by others"},
    [GPU_DISPLAY] = {"display", "drives a display"},
    [GPU_UNMEASURED] = {"unmeasured", "cannot be measured"},
    [GPU_USE_EXPECTED] = {"use_expected", "free now, but others may well use it in that time"},
    [GPU_STATE_COUNT] = {"unknown", "unknown"},
};

const char *gpu_state_name(enum gpu_state state)
{
    return states[state].name;
}

const char *gpu_state_meaning(enum gpu_state state)
{
    return states[state].meaning;
}
