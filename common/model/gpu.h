/* gpu.h: how one of a host's GPUs stands. proto/ogive.proto explains each field. */
#pragma once

#include "common/base/text.h"
#include "common/model/demand.h"

enum { PCI_ADDRESS_SIZE = 20, GPU_PROBLEM_SIZE = 120, GPU_PIDS_MAX = 32 };

/* Such as 0000:3b:00.0. */
struct pci_address {
    char text[PCI_ADDRESS_SIZE];
};

enum gpu_state {
    GPU_FREE,
    GPU_LEASED,
    GPU_USED,
    GPU_DISPLAY,
    GPU_UNMEASURED,
    GPU_USE_EXPECTED,
    GPU_STATE_COUNT,
};

/* Each figure is NAN or 0 where it is unknown. */
struct gpu_status {
    uint32_t number;
    char address[PCI_ADDRESS_SIZE], uuid[NAME_SIZE];
    enum gpu_state state;
    double busy;
    uint64_t memory_used, memory_total;
    double free_share;
    char problem[GPU_PROBLEM_SIZE];
};

/* One measurement of a GPU, with everyone's use in it. */
struct gpu_reading {
    bool measured; /* Otherwise `problem` says why not. */
    bool display;
    double busy; /* A share, or NAN. */
    uint64_t memory_used, memory_total;
    uint32_t processes; /* Those that compute on it. `pids` has the first few, or zeroes. */
    uint32_t pids[GPU_PIDS_MAX];
    bool foreign; /* One of them is certainly neither a job's nor in a lease's cgroup. */
    char uuid[NAME_SIZE], problem[GPU_PROBLEM_SIZE];
};

/* A set of GPUs is a mask with a bit for each number. */
static inline uint64_t gpu_bit(size_t number)
{
    return number < GPUS_MAX ? UINT64_C(1) << number : 0;
}

static inline uint32_t gpu_count(uint64_t mask)
{
    return (uint32_t)__builtin_popcountll(mask);
}

/* Whether it shows more than a driver and an idle display server account for. */
bool gpu_is_in_use(const struct gpu_reading *r);
/* How it stands by this reading alone, with no leases and no history. */
struct gpu_status gpu_status_of(uint32_t number, const char *address, const struct gpu_reading *r);

const char *gpu_state_name(enum gpu_state state);
/* What the state means, for people. */
const char *gpu_state_meaning(enum gpu_state state);
