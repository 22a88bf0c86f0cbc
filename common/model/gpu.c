#include "common/model/gpu.h"

#include <math.h>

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

bool gpu_is_in_use(const struct gpu_reading *r)
{
    return r->processes || r->busy >= 0.1 || r->memory_used > LESSER(GIB, r->memory_total / 10);
}

struct gpu_status gpu_status_of(uint32_t number, const char *address, const struct gpu_reading *r)
{
    struct gpu_status s = {.number = number,
                           .busy = r->busy,
                           .memory_used = r->memory_used,
                           .memory_total = r->memory_total,
                           .free_share = NAN};
    if (r->display)
        s.state = GPU_DISPLAY;
    else if (!r->measured)
        s.state = GPU_UNMEASURED;
    else
        s.state = gpu_is_in_use(r) ? GPU_USED : GPU_FREE;
    TEXT_COPY(s.address, address);
    TEXT_COPY(s.uuid, r->uuid);
    TEXT_COPY(s.problem, r->problem);
    return s;
}

const char *gpu_state_name(enum gpu_state state)
{
    return states[state].name;
}

const char *gpu_state_meaning(enum gpu_state state)
{
    return states[state].meaning;
}
